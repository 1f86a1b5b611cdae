rank-profile row {
    # Written by onnx2expr. Inherit from this profile instead of editing it.
    # From the file: ../row.onnx
    # Model: row.onnx, SHA-256 61fbd62060e43b119e69830680d270fd7a3b2afd01b3ced719ba5f7a2d97a554
    # To regenerate: onnx2expr row.onnx -o app --schema doc
    # Inputs:
    #   x = [attribute(price), bm25(title)]
    # To try: vespa query 'select * from doc where userQuery()' 'query=some words' ranking=row
    function row_rank_score() {
        expression: reduce(tensor<float>(d0[2]):[attribute(price), bm25(title)] * constant(row_w), sum)
    }
    function row_y() {
        expression: tensor<float>(d0[1],d1[1]):[[row_rank_score]]
    }
    first-phase {
        expression: row_rank_score
    }
    constants {
        constant(row_w) tensor<float>(d0[2]): [1, 10]
    }
}
