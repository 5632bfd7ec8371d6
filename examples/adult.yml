# The limits here only show the format. Choose your own before you look at the results.
name: UCI Adult
checks:
  # SenSeI
  - {check: gaps, attribute: sex, measure: gap_rms, limit: 0.1}
  - {check: gaps, attribute: race, measure: gap_rms, limit: 0.1}
  - check: consistency
    name: S-Con, by relationship
    variants: [{relationship: Husband}, {relationship: Wife}]
    limit: 0.95
  - check: consistency
    name: S-Con, by marital status
    variants: [{marital-status: Married-civ-spouse}]
    include_original: true
    limit: 0.95
  - check: consistency
    name: GR-Con
    variants:
      - {sex: Male, race: White}
      - {sex: Male, race: Other}
      - {sex: Female, race: White}
      - {sex: Female, race: Other}
    limit: 0.95

  # VerifyML
  - {check: disparity, attribute: sex, metric: fpr, method: ratio, limit: 1.5}
  - {check: disparity, attribute: race, metric: fnr, method: diff, limit: 0.1}
  - {check: disparity, attribute: race, metric: pr, method: chi2, limit: 0.05}
  - {check: min_max, attribute: [sex, race], metric: tpr, limit: 0.6}
  - {check: perturbation, attribute: sex, metric: fpr, method: ratio, limit: 1.25}
  - {check: importance, attribute: [sex, race], top_n: 3}
  - {check: data_shift, attribute: race, method: diff, limit: 0.02}

  # BRIO
  - &between {check: freq_vs_freq, attribute: sex, target: prediction, conditions: [race]}
  - {check: freq_vs_freq, attribute: race, target: score, bins: 10, distance: js}
  - &reference
    check: freq_vs_ref
    attribute: sex
    target: prediction
    labels: ["<=50K", ">50K"]
    reference: {Female: [0.89, 0.11], Male: [0.69, 0.31]}  # the true shares in the training data
  - {check: risk, tests: [*between, *reference], limit: 0.05}
