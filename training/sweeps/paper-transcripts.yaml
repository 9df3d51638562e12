title: "Table 5: sequence-to-sequence on the corpus's own transcripts"
seeds: [0, 1, 2]
variants:
  mean: {}
  cls: {encoder: mental/mental-bert-base-uncased, pooling: cls}
published:
  e-daic:
    origin: Table 5, with MiniLM and MentalBERT, on the original transcripts
    rows:
      mean:
        {dev_nll: [1.33, 0.04], dev_mae: [4.10, 0.04], dev_rmse: [5.06, 0.09],
         test_nll: [1.31, 0.07], test_mae: [4.63, 0.10], test_rmse: [5.56, 0.09]}
      cls:
        {dev_nll: [1.34, 0.22], dev_mae: [3.49, 0.07], dev_rmse: [4.52, 0.20],
         test_nll: [1.32, 0.22], test_mae: [4.60, 0.09], test_rmse: [5.58, 0.09]}
