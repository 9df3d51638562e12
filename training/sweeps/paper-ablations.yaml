title: "Table 3: ablations"
seeds: [0, 1, 2]
relative_to: full model
variants:
  full model: {}
  no attention: {attention: false}
  no residual: {residual: false}
  no variance head: {loss: mse}
published:
  e-daic:
    origin: Table 3, on WhisperX transcripts; Table 1b gives the full model's RMSE as 4.52
    rows:
      full model: {test_mae: 3.85, test_rmse: 4.99, test_nll: 1.05}
      no attention: {test_mae: 5.91, test_rmse: 7.40, test_nll: 1.56}
      no residual: {test_mae: 5.34, test_rmse: 6.66, test_nll: 1.43}
      no variance head: {test_mae: 3.99, test_rmse: 5.24}
