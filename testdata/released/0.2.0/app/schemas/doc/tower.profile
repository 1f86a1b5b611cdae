rank-profile tower {
    # Written by onnx2expr. Inherit from this profile instead of editing it.
    # Model: tower.onnx, SHA-256 e57753a66ef0a60ace3e3c229aa5b4db0df7140bf93f749615aa3ba7a58083ac
    # To regenerate: onnx2expr build
    # Inputs:
    #   d = attribute(embedding)
    #   q = query(q)
    # To try: vespa query 'select * from doc where true' ranking=tower 'input.query(q)=[[0,0,0,0]]'
    # Not for the global phase: the container would lose NaN in the activations.
    inputs {
        query(q) tensor<float>(d0[1],d1[4])
    }
    function tower_d() {
        expression: attribute(embedding)
    }
    function tower_q() {
        expression: query(q)
    }
    # A sum over a dimension of size 1 only drops it, which the backend's fast kernels need.
    function tower_p() {
        expression: rename(reduce(tower_q, sum, d0), d1, d2)
    }
    function tower_checksum() {
        expression: attribute(tower_precomputed_8){x:3}
    }
    # 1 if tower_precomputed_8 was computed by this model from the fields as they are now. Otherwise it is not
    # used.
    # (if(...) + 0): the container would read the wrong features in a bare if.
    # Formulas on single numbers go into map or join, where Vespa's two engines agree on them.
    function tower_is_precomputed() {
        expression {
            (
              if(
                tower_checksum > 0,
                join(
                  reduce(cell_cast(tower_d, double) * constant(tower_checksum_2), sum)
                  - reduce(
                    tensor<float>(x[4])(attribute(tower_precomputed_8){x:(x)}) * constant(tower_version), sum
                  ),
                  tower_checksum, f(a,b)(fabs(a) < b)
                ),
                0
              )
              + 0
            )
        }
    }
    # 1 - 2 / (exp(2a) + 1) is tanh(a), which is faster this way.
    # A max or min over c is a ReLU or a clip, in the form that the backend vectorises.
    function tower_rank_score() {
        expression {
            reduce(
              if(
                tower_is_precomputed, tensor<float>(d2[4])(attribute(tower_precomputed_8){x:(d2 + 4)}),
                map(
                  reduce(
                    reduce(
                      concat(
                        reduce(rename(tower_d, x, d0) * constant(tower_w), sum, d0), tensor<float>(d1[16])(0),
                        c
                      ),
                      max, c
                    )
                    * constant(tower_v),
                    sum, d1
                  ),
                  f(a)(if((a * a) < 1e-08, a, 1 - (2 / (exp(a * 2) + 1))))
                )
              )
              * tower_p,
              sum
            )
        }
    }
    function tower_y() {
        expression: tensor<float>(d0[1],d1[1]):[[tower_rank_score]]
    }
    first-phase {
        expression: tower_rank_score
    }
    match-features {
        tower_is_precomputed
    }
    constants {
        constant(tower_w) tensor<float>(d0[64],d1[16]): file:constants/tower-w-8aa0e3fe81db7ffb.json
        constant(tower_v) tensor<float>(d1[16],d2[4]): [[-0.06, -0.16, 0.02, 0.23], [0.16, 0.23, -0.14, -0.2], [0.5, -0.06, 0.12, 0.18], [0.35, -0.34,
            -0.12, -0.11], [-0.08, -0.61, -0.03, -0.73], [0.07, 0.13, 0.15, -0.3], [0.24, -0.22, -0.31,
            -0.25], [-0.21, 0.04, 0.2, -0.53], [-0.14, 0.22, 0.05, 0.13], [-0.38, 0.24, -0.39, 0.05], [0.34,
            0.47, 0.13, 0.22], [-0.15, -0.12, 0.29, 0], [-0.03, -0.35, 0.04, 0.16], [-0.2, -0.13, 0.4,
            0.04], [-0.07, -0.28, -0.15, -0.06], [0.34, -0.15, 0.45, -0.23]]
        constant(tower_checksum_2) tensor(x[64]): [1.510574155095128, 1.0908507767271658, 1.6067764491754133, 1.854083121493204, 1.8341541025492916,
            1.2221666029008702, 1.5733879015378989, -1.7462844067385959, -1.2274123571942255, -1.1441549770233905,
            1.8943890343834937, 1.21034876493286, -1.1981456197745501, -1.73322991155419, -1.4978681107113516,
            1.5903912392168422, -1.8734011138876667, -1.8725615992752864, 1.7408944484741369, -1.060536003751622,
            -1.6976055755376365, 1.1041215270097382, 1.7895219870224537, 1.940736982004637, -1.2366941435711851,
            -1.0380473563873238, -1.6400713767588968, 1.4209035218527788, 1.8916137209216686, -1.346357906500998,
            1.5416009058881173, -1.8241480419956133, -1.7612591180932213, 1.5605492035147108, 1.9270132979263508,
            1.006145885647129, 1.8690559762935663, -1.9140765301963256, -1.8178872877742833, -1.5745044900586436,
            1.7231507907599735, 1.7180979101685807, 1.5871177788239947, -1.4536986182883993, 1.6796708579331607,
            -1.2833214456741189, 1.1237593365249268, -1.4768629039799634, 1.0592049365532148, -1.844366913113845,
            1.92931945350756, -1.37312801722328, 1.5385325579500204, -1.6799275630837656, 1.0502087741888317,
            1.7158073141526984, 1.8398830709556933, -1.1705711842851088, 1.051869488176635, -1.5050485720521465,
            1.503362216080859, -1.8164026450449455, 1.911070948638553, -1.819209999519444]
        constant(tower_version) tensor(x[4]): [1, 1, 1, -237076163278208.0]
    }
}
