theory:
  wde_rs.cobaya.BinnedCAMB:
    bins:
      edges:
      - 0.75
      - 0.5
      - 0.25
      join: tanh
    version: null
    path: null
    speed: 0.3
    stop_at_error: false
    extra_args: null
    ignore_obsolete: false
    external_primordial_pk: false
    use_non_linear_ratio: false
    renames:
      omegabh2: ombh2
      omegach2: omch2
      omegal: omega_de
      omegak: omk
      yhe: YHe
      yheused: YHe
      YpBBN: Y_p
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
    type: []
    speed: -1
    stop_at_error: false
    version: null
  bao.sixdf_2011_bao:
    path: null
    rs_rescale: 1.027369826
    data:
    - 0.106
    - 0.336
    - 0.015
    - rs_over_DV
    aliases:
    - BAO
    speed: 5000
    type: BAO
    measurements_file: null
    rs_fid: null
    prob_dist: null
    cov_file: null
    invcov_file: null
    redshift: null
    observable_1: null
    observable_2: null
    observable_3: null
    grid_file: null
    stop_at_error: false
    version: null
params:
  H0:
    prior:
      min: 40
      max: 100
    ref: 67.5
  ombh2:
    value: 0.0223
    renames:
    - omegabh2
  omch2:
    value: 0.119
    renames:
    - omegach2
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
  chi2__BAO:
    latex: \chi^2_\mathrm{BAO}
    derived: true
sampler:
  evaluate:
    sampler_type: uncorrelated
    N: 1
    override: null
    seed: null
    version: null
    supports_periodic_params: false
output: cobaya
version: 3.6.2
