# Goes on from a shipped model with your own labelled photos. `vgsd adapt` uses this too.
start_from: accurate
sources:
  - {path: "{data}"}
learning_rate: 0.0002
encoder_learning_rate: 0.0002
losses: {coarse: 0.5}
stages:
  # Frozen norms and a short run keep what the model knows of other places.
  - {samples: 240, batch: 4, frozen_norms: true, warm_up: 0.1}
