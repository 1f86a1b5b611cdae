rank-profile packed {
    # Written by onnx2expr. Inherit from this profile instead of editing it.
    inputs {
        query(q) tensor<float>(x[12])
    }
    function packed_x() {
        expression: query(q)
    }
    function packed_rank_score() {
        expression {
            reduce(
              relu(reduce(rename(packed_x, x, d0) * constant(packed_w), sum, d0)) * constant(packed_v), sum
            )
        }
    }
    function packed_y() {
        expression: tensor<float>(d0[1],d1[1]):[[packed_rank_score]]
    }
    constants {
        constant(packed_w) tensor<float>(d0[12],d1[8]): file:weights/packed-w-040d3b2c69d14877.tbf
        constant(packed_v) tensor<float>(d1[8]): [-0.875, 0.875, 0.375, -0.25, 1, 0.625, 0.875, 0.375]
    }
}
