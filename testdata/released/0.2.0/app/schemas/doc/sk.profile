rank-profile sk {
    # Written by onnx2expr. Inherit from this profile instead of editing it.
    # Model: sk.onnx, SHA-256 69f215deffc89299117a5cc0e7006a2e0de6a0bdad18f07e853281d65ae3f779
    # To regenerate: onnx2expr build
    # Inputs:
    #   bm25_title_ = bm25(title)
    #   price = attribute(price)
    # To try: vespa query 'select * from doc where userQuery()' 'query=some words' ranking=sk
    function sk_bm25_title_() {
        expression: bm25(title)
    }
    function sk_price() {
        expression: attribute(price)
    }
    function sk_rank_score() {
        expression {
            reduce(tensor<float>(d0[2]):[sk_bm25_title_, sk_price] * constant(sk_coefficients), sum)
            + 0.0001307003054193956
        }
    }
    function sk_variable() {
        expression: tensor<float>(d0[1],d1[1]):[[sk_rank_score]]
    }
    first-phase {
        expression: sk_rank_score
    }
    constants {
        constant(sk_coefficients) tensor<float>(d0[2]): [0.996645, -0.09966471]
    }
}
