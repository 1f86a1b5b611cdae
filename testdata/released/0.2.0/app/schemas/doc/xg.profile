rank-profile xg inherits base {
    # Written by onnx2expr. Rank with the profile that it is for, and do not edit this one.
    # For the profile: prod
    # Model: xg.ubj, SHA-256 658a91e1fbe93be3da4230f78780d09563d7bfb9dbe891fbd3faf145c1c7a40a
    # To regenerate: onnx2expr build
    # Inputs:
    #   f0 = bm25(title)
    #   f1 = attribute(price)
    # To try: vespa query 'select * from doc where userQuery()' 'query=some words' ranking=prod
    # A sum over c[1] rounds a number to float, as the model does.
    function xg_f0_feature() {
        expression: reduce(tensor<float>(c[1]):[bm25(title)], sum)
    }
    function xg_f1_feature() {
        expression: reduce(tensor<float>(c[1]):[attribute(price)], sum)
    }
    function xg_trees() {
        expression {
            (
              if(xg_f0_feature < 5.7166900634765625, if(xg_f1_feature < 56.56513595581055, -0.042698949575424194, -4.236462116241455), if(xg_f1_feature < 56.96604537963867, 4.226972579956055, 0.3542640507221222))
              + if(xg_f1_feature < 25.11895751953125, if(xg_f0_feature < 2.722536087036133, 0.1448126882314682, 1.7060753107070923), if(xg_f0_feature < 3.1375908851623535, -1.4804495573043823, 0.1259455680847168))
              + if(xg_f1_feature < 100.03575897216797, if(xg_f0_feature < 9.652397155761719, -0.0006694211042486131, 2.545828104019165), if(xg_f1_feature < 130.56683349609375, -1.903524398803711, -4.079617500305176))
              + if(xg_f1_feature < 86.53654479980469, if(xg_f1_feature < 56.56513595581055, -0.05000568553805351, 0.6540579795837402), if(xg_f0_feature < 3.4238064289093018, -1.3641939163208008, -0.8118157386779785))
            )
        }
    }
    function xg_rank_score() {
        expression: xg_trees + 0.036498554050922394
    }
    function xg_margin() {
        expression: tensor<float>(d0[1],d1[1]):[[xg_rank_score]]
    }
    rank-properties {
        vespa.eval.use_fast_forest: true
    }
}
