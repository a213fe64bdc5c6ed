// gather, scatter, repeat, concat and stack, against loops over the elements' bits.

#include <algorithm>

#include "conformance/operation_test.hpp"

namespace ovl::test {
namespace {

using testing::ElementsAre;
using Indices = std::vector<std::int64_t>;

const std::vector<element::Type> kTypes{element::u8,           element::f16, element::f32,
                                        element::f32,          element::i64, element::c128,
                                        element::f4e2m1_packed};

/// A tensor's bits as rows along one axis.
struct RowsOf {
  RowsOf(const Tensor& tensor, std::size_t along)
      : type(tensor.get_element_type()),
        shape(tensor.get_shape()),
        axis(along),
        bits(bits_of(tensor)),
        outer(shape_size(Shape(shape.begin(), shape.begin() + axis))),
        piece(shape_size(Shape(shape.begin() + axis + 1, shape.end())) * type.size()) {}

  void assign(std::size_t row, const RowsOf& other, std::size_t other_row) {
    for (std::size_t index = 0; index < outer; ++index) {
      std::copy_n(other.bits.data() + (index * other.shape[axis] + other_row) * piece, piece,
                  bits.data() + (index * shape[axis] + row) * piece);
    }
  }
  Tensor tensor() const { return from_bits(type, shape, bits); }

  element::Type type;
  Shape shape;
  std::size_t axis;
  std::vector<std::byte> bits;
  std::size_t outer;
  std::size_t piece;
};

Tensor rows_at(const Tensor& table, std::size_t axis, const Indices& indices) {
  Shape shape = table.get_shape();
  shape[axis] = indices.size();
  const RowsOf from(table, axis);
  RowsOf result(zeros(from.type, shape), axis);
  for (std::size_t position = 0; position < indices.size(); ++position) {
    result.assign(position, from, static_cast<std::size_t>(indices[position]));
  }
  return result.tensor();
}

class Rows : public OperationTest {
 protected:
  void draw_table() {
    Shape shape = random_.shape(random_.one_in(25) ? 300000 : 3000);
    table_ = any_bits(random_.pick(kTypes), shape.empty() ? Shape{7} : shape);
    shape = table_.get_shape();
    axis_ = random_.one_in(2) ? 0 : random_.below(shape.size());
    length_ = shape[axis_];
    given_axis_ =
        static_cast<int>(axis_) - (random_.one_in(2) ? static_cast<int>(shape.size()) : 0);
  }

  /// Returns the shape of the rows that they name.
  Shape draw_indices() {
    const std::size_t count = length_ == 0 ? 0 : random_.below(length_ + 3);
    const Shape own =
        random_.pick<Shape>({{count}, {count}, {2, count}, length_ == 0 ? Shape{0} : Shape{}});
    values_.resize(shape_size(own));
    std::generate(values_.begin(), values_.end(),
                  [&] { return static_cast<std::int64_t>(random_.below(length_)); });
    indices_ = placed(
        from_values(own, values_)
            .astype(random_.pick<element::Type>({element::i32, element::i64, element::u32})));
    const Shape shape = table_.get_shape();
    std::vector<std::size_t> lengths(shape.begin(), shape.end());
    lengths.insert(lengths.erase(lengths.begin() + static_cast<std::ptrdiff_t>(axis_)), own.begin(),
                   own.end());
    return {lengths.begin(), lengths.end()};
  }

  void TearDown() override {
    indices_ = {};
    OperationTest::TearDown();
  }

  Tensor table_;
  std::size_t axis_ = 0;
  int given_axis_ = 0;
  std::size_t length_ = 0;
  Indices values_;
  Tensor indices_;
};

TEST_P(Rows, GatherTakesRowsAlongAnyAxis) {
  for_seeds(400, [&] {
    draw_table();
    const Shape shape = draw_indices();
    const Tensor source = placed(table_);
    expect_gives(
        rows_at(table_, axis_, values_).reshape(shape),
        [&] { return gather(source, indices_, given_axis_, {}, on_); },
        [&](const Tensor& destination) {
          gather(source, indices_, destination, given_axis_, on_);
        });
  });
}

TEST_P(Rows, ScatterWritesRowsAndTheLastOfEqualIndicesWins) {
  for_seeds(400, [&] {
    draw_table();
    const Tensor rows = any_bits(table_.get_element_type(), draw_indices());
    Shape list = table_.get_shape();
    list[axis_] = values_.size();
    const RowsOf from(rows.reshape(list), axis_);
    RowsOf expected(table_, axis_);
    for (std::size_t position = 0; position < values_.size(); ++position) {
      expected.assign(static_cast<std::size_t>(values_[position]), from, position);
    }
    expect_writes(table_, expected.tensor(), [&](const Tensor& destination) {
      scatter(placed(rows), indices_, destination, given_axis_, on_);
    });
  });
}

TEST_P(Rows, RepeatTakesOneCountOrOneForEachIndex) {
  for_seeds(250, [&] {
    draw_table();
    const bool flat = random_.one_in(3);
    const Tensor rows = flat ? table_.reshape({table_.get_size()}) : table_;
    const std::size_t length = flat ? table_.get_size() : length_;
    Indices counts(random_.one_in(2) ? 1 : length);
    std::generate(counts.begin(), counts.end(), [&] {
      return static_cast<std::int64_t>(
          random_.below(random_.one_in(10) && table_.get_size() <= 3000 ? 20 : 4));
    });
    Indices indices;
    for (std::size_t index = 0; index < length; ++index) {
      indices.insert(indices.end(), static_cast<std::size_t>(counts[index % counts.size()]),
                     static_cast<std::int64_t>(index));
    }
    const Tensor source = placed(table_);
    const Counts given =
        random_.one_in(2) ? Counts(counts) : Counts(placed(from_values({counts.size()}, counts)));
    const std::optional<int> axis = flat ? std::nullopt : std::optional(given_axis_);
    expect_gives(
        rows_at(rows, flat ? 0 : axis_, indices),
        [&] { return repeat(source, given, axis, {}, on_); },
        [&](const Tensor& destination) { repeat(source, given, destination, axis, on_); });
  });
}

TEST_P(Rows, ConcatAndStackUndoSlicing) {
  for_seeds(200, [&] {
    draw_table();
    const bool stacks = length_ != 0 && length_ < 10 && random_.one_in(2);
    std::vector<Tensor> parts;
    for (std::int64_t begin = 0; parts.empty() || begin < static_cast<std::int64_t>(length_);) {
      const std::int64_t end =
          begin + static_cast<std::int64_t>(stacks ? 1 : random_.below(length_ + 2));
      const Tensor part = table_.slice(given_axis_, begin, end);
      parts.push_back(placed(stacks ? part.squeeze(given_axis_) : part));
      begin = end;
    }
    expect_gives(
        table_,
        [&] {
          return stacks ? stack(parts, given_axis_, {}, on_) : concat(parts, given_axis_, {}, on_);
        },
        [&](const Tensor& destination) {
          stacks ? stack(parts, destination, given_axis_, on_)
                 : concat(parts, destination, given_axis_, on_);
        });
  });
}

TEST_P(Rows, LongPlanesStackIntoPixels) {
  for_seeds(24, [&] {
    const element::Type type = random_.pick(kTypes);
    const std::size_t channels = 2 + random_.below(4);
    const Tensor pixels = any_bits(type, {(140000 + random_.below(999)) / type.size(), channels});
    std::vector<Tensor> planes;
    for (std::int64_t channel = 0; planes.size() < channels; ++channel) {
      planes.push_back(pixels.transpose()[channel].clone(device()));
    }
    EXPECT_TRUE(bits_of(stack(planes, -1, {}, on_)) == bits_of(pixels))
        << type << " by " << channels;
  });
}

TEST_P(Rows, RepeatFlattensWithoutAnAxis) {
  const Tensor values = from_values<float>({3}, {1, 2, 3}, device());
  EXPECT_THAT(ints(repeat(values, 2)), ElementsAre(1, 1, 2, 2, 3, 3));
  const Tensor result(element::f32, {6}, device());
  repeat(values, std::vector<std::size_t>{2}, result);
  EXPECT_THAT(ints(result), ElementsAre(1, 1, 2, 2, 3, 3));
  EXPECT_THAT(ints(repeat(values, {0, 2, 1})), ElementsAre(2, 2, 3));
  EXPECT_EQ(repeat(values[0], 3).get_shape(), Shape{3});
}

TEST_P(Rows, OneCountMaySpanManyBatches) {
  const std::vector<int> result = ints(
      repeat(counting({3}, element::u8).to(device()), {1, 140000, 2}, std::nullopt, {}, stream()));
  EXPECT_THAT((std::array{std::ranges::count(result, 0), std::ranges::count(result, 1),
                          std::ranges::count(result, 2)}),
              ElementsAre(1, 140000, 2));
  EXPECT_TRUE(std::ranges::is_sorted(result));
}

TEST_P(Rows, InputsMayOverlapTheDestination) {
  const Tensor values = from_values<int>({4}, {3, 0, 1, 2}, device());
  gather(values, values, values, 0, stream());
  EXPECT_THAT(ints(values), ElementsAre(2, 3, 0, 1));
  scatter(values, values, values, 0, stream());
  EXPECT_THAT(ints(values), ElementsAre(0, 1, 2, 3));
  concat({values.slice(0, 3, 4), values.slice(0, 0, 3)}, values, 0, stream());
  EXPECT_THAT(ints(values), ElementsAre(3, 0, 1, 2));
  repeat(values.slice(0, 0, 2), {3, 1}, values, {}, stream());
  EXPECT_THAT(ints(values), ElementsAre(3, 3, 3, 0));
}

TEST_P(Rows, ABadIndexOnTheHostThrowsBeforeAnyWrite) {
  const Tensor table = counting({3, 2}).to(device());
  const Tensor result = zeros(element::i32, {3, 2}, device());
  EXPECT_ERROR(out_of_range, "gather: indices[2] is 3, but the axis has length 3.",
               gather(table, from_values<int>({3}, {0, 1, 3}), result, 0, stream()));
  EXPECT_ERROR(out_of_range, "scatter: indices[1] is -1",
               scatter(table, from_values<int>({3}, {2, -1, 9}), result, 0, stream()));
  EXPECT_ERROR(out_of_range, "length 0", gather(table.slice(0, 0, 0), zeros(element::i32, {1})));
  EXPECT_ERROR(out_of_range, "indices[0] is 5",
               gather(table.slice(1, 0, 0), full(element::i32, {1}, 5)));
  EXPECT_THAT(ints(result), testing::Each(0));
}

TEST_P(Rows, ABadIndexOnTheDeviceIsReportedOnceByTheNextWait) {
  const Stream on = stream();
  const Tensor table = counting({3, 2}).to(device());
  const Tensor indices = from_values<std::int64_t>({3}, {0, std::int64_t{1} << 40, 2}, device());
  EXPECT_ERROR(out_of_range, "indices[1] is 1099511627776", gather(table, indices, 0, {}, on),
               on.synchronize());
  EXPECT_ERROR(out_of_range, "scatter", scatter(table.clone(), indices, table, 0, on),
               on.record().synchronize());
  EXPECT_ERROR(out_of_range, "gather", gather(table, indices, 0, {}, on).to_vector<int>(on));
  on.synchronize();
  EXPECT_THAT(ints(gather(table, indices.slice(0, 2, 3), 0, {}, on)), ElementsAre(4, 5));
}

TEST_P(Rows, TakesOneOddRowOfAVastPackedTable) {
  const Tensor table = counting({3}, element::u4_packed).broadcast_to({std::size_t{1} << 40, 3});
  EXPECT_THAT(ints(gather(table, from_values<int>({1}, {7}))), ElementsAre(0, 1, 2));
}

TEST_P(Rows, RefusesBadCountsShapesAndTypesBeforeWriting) {
  const Tensor values = counting({3}).to(device());
  const Tensor result = zeros(element::i32, {6}, device());
  EXPECT_ERROR(invalid_argument, "counts[0] is -1",
               repeat(values, {-1, -1, 2}, result.slice(0, 0, 0)));
  EXPECT_ERROR(invalid_argument, "one count or 3", repeat(values, {1, 2}));
  EXPECT_ERROR(overflow, "counts[1]", repeat(values, {1, kToEnd, kToEnd}));
  EXPECT_ERROR(overflow, "overflows", repeat(values, std::int64_t{1} << 55));
  EXPECT_ERROR(invalid_argument, "the result is i32 [9], but the destination is i32 [6]",
               repeat(values, 3, result));
  EXPECT_ERROR(type_mismatch, "must hold integers", gather(values, ones(element::f32, {1})));
  EXPECT_ERROR(out_of_range, "axis 1", gather(values, values, 1));
  EXPECT_ERROR(invalid_argument, "need a source of i32 [3], but it is i32 [2]",
               scatter(values.slice(0, 0, 2), values, result));
  EXPECT_ERROR(read_only, "read-only", scatter(values, values, result.as_read_only()));
  EXPECT_ERROR(type_mismatch, "tensor 1 is f32 [3]",
               concat({values, ones(element::f32, {3})}, result));
  EXPECT_ERROR(invalid_argument, "tensor 1 is i32 [6]", stack({values, result}));
  EXPECT_ERROR(null_tensor, "position 1", concat({values, Tensor()}));
  EXPECT_ERROR(invalid_argument, "no tensors", concat({}));
  EXPECT_THAT(ints(result), testing::Each(0));
}

ON_EVERY_DEVICE(Rows);

}  // namespace
}  // namespace ovl::test
