rank-profile fn inherits base {
    # Written by onnx2expr. Inherit from this profile instead of editing it.
    # Model: fn.txt, SHA-256 766add82940b2a1f391a45976419dc2763e26b49dc2520bebacc482f37338498
    # To regenerate: onnx2expr build
    # Inputs:
    #   bm25(title) = bm25(title)
    #   quality = quality
    # To try: vespa query 'select * from doc where userQuery()' 'query=some words' ranking=fn
    # !(x >= t) and !(x > t) are true for NaN, so a missing value takes the first branch.
    function fn_rank_score() {
        expression {
            (
              if(!(bm25(title) > 5.1206734182161915), if(!(quality > 5.151122495573827), 7.361990730234733, 7.847804808840156), if(!(quality > 4.310698312538791), 7.845860379668219, 8.335070592435924))
              + if(!(bm25(title) > 5.1206734182161915), if(!(quality > 3.7493592856989166), -0.2673065429995048, 0.10589825743633621), if(!(quality > 4.310698312538791), 0.21259529984423092, 0.6528844833374023))
              + if(!(bm25(title) > 3.8519303472097235), if(!(quality > 2.7961835010752027), -0.3426922558654439, -0.04865729266644589), if(!(quality > 5.586136647014624), 0.11127834575599992, 0.5780427379608154))
            )
        }
    }
    function fn_prediction() {
        expression: tensor(d0[1],d1[1]):[[fn_rank_score]]
    }
    function fn_margin() {
        expression: fn_prediction
    }
    first-phase {
        expression: fn_rank_score
    }
}
