# Our bins and correlation prior under Cobaya. Add any of Cobaya's likelihoods, then:
#   cobaya-run examples/cobaya.yaml
theory:
  wde_rs.cobaya.BinnedCAMB:
    bins: &bins {edges: [0.75, 0.5, 0.25], join: tanh}

likelihood:
  wde_rs.cobaya.BinsPrior:
    bins: *bins
    correlation: {theory: horndeski}
  # H(2.3) = 224 ± 8 (Busca et al. 2013), typed in so that this example needs no download.
  lyman_alpha:
    external: "lambda _self: -0.5 * ((_self.provider.get_Hubble(2.3)[0] - 224) / 8) ** 2"
    requires: {Hubble: {z: [2.3]}}

params:
  H0: {prior: {min: 40, max: 100}, ref: 67.5}
  ombh2: 0.0223
  omch2: 0.119
  w1: {prior: {min: -3, max: 0}, ref: -0.9}
  w2: {prior: {min: -3, max: 0}, ref: -1.1}
  w3: {prior: {min: -3, max: 0}, ref: -1.3}

output: null

sampler:
  evaluate:
