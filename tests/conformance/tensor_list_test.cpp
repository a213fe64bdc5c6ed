#include <list>
#include <ranges>

#include "conformance/operation_test.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;

static_assert(std::ranges::forward_range<TensorList>);

class List : public OperationTest {
 protected:
  Tensor pair(int first) const { return from_values<int>({2}, {first, first + 1}, device()); }
};

TEST_P(List, EveryConstructorGivesItsElements) {
  EXPECT_EQ(TensorList().to_string(), "TensorList of 0 x f32 [] on CPU");
  const TensorList empty({2, 3}, element::f16, device());
  EXPECT_EQ(empty.as_tensor().get_shape(), (Shape{0, 2, 3}));
  EXPECT_EQ(empty.get_element_shape(), (Shape{2, 3}));
  EXPECT_EQ(empty.get_element_type(), element::f16);
  EXPECT_THAT(ints(TensorList(2, {2}, element::i8, device()).as_tensor()), ElementsAre(0, 0, 0, 0));
  const std::list tensors{pair(1), pair(3)};
  for (const TensorList& list :
       {TensorList{pair(1), pair(3)}, TensorList(std::vector{pair(1), pair(3)}),
        TensorList(tensors.begin(), tensors.end()),
        TensorList::from_tensor(stack({pair(1), pair(3)}))}) {
    EXPECT_THAT(ints(list.as_tensor()), ElementsAre(1, 2, 3, 4));
    EXPECT_EQ(list.get_device(), device());
    EXPECT_TRUE(list.is_resizable());
  }
}

TEST_P(List, MatchesAVectorUnderRandomCalls) {
  for_seeds(30, [&] {
    const element::Type type = random_.one_in(2) ? element::u4_packed : element::f32;
    const std::size_t width = random_.below(4);
    TensorList list({width}, type, device());
    std::vector<int> model;
    for (int turn = 0; turn < 25; ++turn) {
      const std::size_t choice = list.get_size() > 200 ? 0 : random_.below(6);
      const std::size_t size = random_.below(12);
      std::vector<int> added;
      if (choice == 0) {
        list.resize(size, on_);
        model.resize(size * width);
      } else if (choice == 1) {
        list.reserve(3 * size, on_);
        ASSERT_GE(list.get_reserved_size(), 3 * size);
      } else if (choice == 2) {
        added = model;
        random_.one_in(2) ? list.extend(list, on_) : void(list = list + list);
      } else {
        const Tensor element = choice == 3 && list.get_size() != 0
                                   ? list[-1]
                                   : any_bits(element::u4, {2, width}).astype(type, device())[1];
        added = ints(element);
        list.push_back(element, on_);
      }
      model.insert(model.end(), added.begin(), added.end());
      ASSERT_EQ(ints(list.as_tensor()), model);
    }
  });
}

TEST_P(List, CopiesAreOneListAndClonesAreNot) {
  TensorList list{pair(1)};
  TensorList same = list;
  TensorList other = list.clone();
  same.push_back(pair(3));
  list += TensorList{pair(5)};
  EXPECT_THAT(ints(same.as_tensor()), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(other.get_size(), 1U);
  other.copy_from(list);
  list[0].fill(0);
  list.clear();
  EXPECT_EQ(same.get_size(), 0U);
  EXPECT_THAT(ints(other[-3]), ElementsAre(1, 2));
  list.copy_from(TensorList());
  EXPECT_EQ(same.to_string(), TensorList().to_string());
}

TEST_P(List, ViewsAndIteratorsOutliveGrowth) {
  TensorList list{pair(1), pair(3)};
  const Tensor before = list[0];
  std::vector<int> seen;
  for (const Tensor& element : list) {
    list.push_back(element);
    seen.push_back(ints(element)[0]);
  }
  list[0].fill(0);
  EXPECT_THAT(seen, ElementsAre(1, 3));
  EXPECT_THAT(ints(before), ElementsAre(1, 2));
  EXPECT_THAT(ints(list.get_internal_tensor()), ElementsAre(0, 0, 3, 4, 1, 2, 3, 4));
}

TEST_P(List, InPlaceViewsItsTensorAndCannotResize) {
  const Tensor tensor = counting({2, 2}).to(device());
  TensorList list = TensorList::from_tensor(tensor.transpose(), true);
  EXPECT_FALSE(list.is_resizable());
  list.copy_from({pair(5), pair(7)});
  EXPECT_THAT(ints(tensor), ElementsAre(5, 7, 6, 8));
  EXPECT_ERROR(invalid_argument, "cannot change size", list.push_back(pair(0)));
  EXPECT_ERROR(invalid_argument, "cannot change size", list.resize(1));
  EXPECT_ERROR(invalid_argument, "cannot change size", list.extend(list));
  EXPECT_ERROR(invalid_argument, "cannot change size", list.clear());
  EXPECT_TRUE(list.clone().is_resizable());
}

TEST_P(List, AppendsAreAmortisedInTheUsersAllocatorAndSurviveItsFailure) {
  const auto tracker =
      std::make_shared<TrackingAllocator>(device(), TrackingOptions{.limit = 4000});
  TensorList list({2}, element::i32, tracker);
  const Tensor element = pair(1);
  for (int turn = 0; turn < 256; ++turn) {
    list.push_back(element);
  }
  EXPECT_EQ(tracker->stats().allocations, 9U);
  EXPECT_ERROR(out_of_memory, "4096", list.push_back(element));
  EXPECT_TRUE(equal(list.as_tensor(), element.broadcast_to({256, 2})));
}

TEST_P(List, RefusesWhatDoesNotFitAndStaysAsItWas) {
  TensorList list{pair(1)};
  EXPECT_ERROR(invalid_argument, "element 1 would be i32 [1]",
               list.push_back(pair(0).slice(0, 0, 1)));
  EXPECT_ERROR(type_mismatch, "but the list holds i32 [2]",
               list.push_back(pair(0).astype(element::f32)));
  EXPECT_ERROR(type_mismatch, "element 1 would be f32 []", list + TensorList());
  EXPECT_ERROR(invalid_argument, "element 2 would be i32 []",
               TensorList{pair(0), pair(0), pair(0)[0]});
  EXPECT_ERROR(invalid_argument, "no tensors", TensorList(std::vector<Tensor>()));
  EXPECT_ERROR(invalid_argument, "no axis", TensorList::from_tensor(pair(0)[0]));
  EXPECT_ERROR(out_of_range, "index -2 is outside a list of 1", list[-2]);
  EXPECT_ERROR(overflow, "overflows", list.resize(static_cast<std::size_t>(-1)));
  EXPECT_ERROR(invalid_argument, "shape [2], not [3]", list.assert_element_shape({3}));
  list.assert_element_shape({2});
  list.assert_device(device());
  if (!device().is_host()) {
    EXPECT_ERROR(invalid_argument, "on CPU, but the list", list.push_back(pair(0).to(Device())));
    EXPECT_ERROR(invalid_argument, "not CPU", list.assert_device(Device()));
  }
  EXPECT_THAT(ints(list.as_tensor()), ElementsAre(1, 2));
}

ON_EVERY_DEVICE(List);

}  // namespace
}  // namespace ovl::test
