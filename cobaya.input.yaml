theory:
  wde_rs.cobaya.BinnedCAMB:
    bins:
      edges:
      - 0.75
      - 0.5
      - 0.25
      join: tanh
likelihood:
  wde_rs.cobaya.BinsPrior:
    bins:
      edges:
      - 0.75
      - 0.5
      - 0.25
      join: tanh
    correlation:
      theory: horndeski
  bao.sixdf_2011_bao: null
params:
  H0:
    prior:
      min: 40
      max: 100
    ref: 67.5
  ombh2: 0.0223
  omch2: 0.119
  w1:
    prior:
      min: -3
      max: 0
    ref: -0.9
  w2:
    prior:
      min: -3
      max: 0
    ref: -1.1
  w3:
    prior:
      min: -3
      max: 0
    ref: -1.3
sampler:
  evaluate: null
output: cobaya
