rank-profile net {
    # Written by onnx2expr. Inherit from this profile instead of editing it.
    function net_x() {
        expression: attribute(embedding)
    }
    function net_r_2() {
        expression: relu(reduce(rename(net_x, x, d0) * constant(net_w), sum, d0))
    }
    function net_rank_score() {
        expression: reduce(net_r_2 * constant(net_v), sum)
    }
    function net_r() {
        expression: net_r_2 * tensor<float>(d0[1])(1)
    }
    function net_y() {
        expression: tensor<float>(d0[1],d1[1]):[[net_rank_score]]
    }
    first-phase {
        expression: net_rank_score
    }
    match-features {
        net_r
    }
    constants {
        constant(net_w) tensor<float>(d0[12],d1[8]): file:constants/net-w-040d3b2c69d14877.json
        constant(net_v) tensor<float>(d1[8]): [-0.875, 0.875, 0.375, -0.25, 1, 0.625, 0.875, 0.375]
    }
}
