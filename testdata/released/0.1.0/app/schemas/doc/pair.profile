rank-profile pair inherits base {
    # Written by onnx2expr. Inherit from this profile instead of editing it.
    inputs {
        query(age) double
    }
    function pair_rank_score() {
        expression: reduce(tensor<float>(d0[2]):[quality, query(age)] * constant(pair_w), sum)
    }
    function pair_y() {
        expression: tensor<float>(d0[1],d1[1]):[[pair_rank_score]]
    }
    second-phase {
        expression: pair_rank_score
        rerank-count: 50
    }
    constants {
        constant(pair_w) tensor<float>(d0[2]): [1, 10]
    }
}
