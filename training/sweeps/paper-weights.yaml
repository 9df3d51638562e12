title: "Table 4: the weights of the Gaussian NLL"
seeds: [0, 1, 2]
variants:
  standard: {alpha: 1, beta: 1, gamma: 1}
  beta 2: {alpha: 1, beta: 2, gamma: 1}
  gamma 2: {alpha: 1, beta: 1, gamma: 2}
  gamma 0.5: {alpha: 1, beta: 1, gamma: 0.5}
published:
  e-daic:
    origin: Table 4, single runs, on WhisperX transcripts
    rows:
      standard: {dev_nll: 1.3674, test_nll: 1.2439}
      beta 2: {dev_nll: 1.4718, test_nll: 1.4519}
      gamma 2: {dev_nll: 1.3363, test_nll: 1.3766}
      gamma 0.5: {dev_nll: 1.4555, test_nll: 1.4459}
