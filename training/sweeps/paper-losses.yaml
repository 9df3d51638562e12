title: "Table 2: loss functions"
seeds: [0, 1, 2]
variants:
  Gaussian NLL: {loss: gaussian}
  Student-t NLL: {loss: student_t}
  MAE: {loss: mae}
  MSE: {loss: mse}
published:
  e-daic:
    origin: Table 2, single runs, on WhisperX transcripts
    rows:
      Gaussian NLL: {dev_mae: 3.4440, dev_rmse: 4.5293, test_mae: 3.8603, test_rmse: 5.0219}
      Student-t NLL: {dev_mae: 3.6637, dev_rmse: 4.9328, test_mae: 3.9294, test_rmse: 5.1488}
      MAE: {dev_mae: 3.6427, dev_rmse: 4.8091, test_mae: 4.1885, test_rmse: 5.4407}
      MSE: {dev_mae: 3.6398, dev_rmse: 4.9845, test_mae: 3.6694, test_rmse: 4.8760}
