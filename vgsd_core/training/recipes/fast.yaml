# The shipped `fast` model, taught by `accurate` on photos that have no labels.
network:
  encoder: mobilenetv4_conv_small
  input_size: [256, 320]
  resize: halving
  pyramid_width: 64
  pyramid_dilations: []
  coarse_width: 32
  lre_width: 64
  lre_kernel: 1
  mlp_ratio: 2
  contrast_width: 16
  decoder_widths: [64, 32, 16]
  head_width: 0
sources:
  - {path: "{data}/glass/train", weight: 48}
  - {path: "{data}/glass/curtain-wall", weight: 1}
  - {path: "{data}/glass/home-windows", weight: 6}
  - {path: "{data}/no-glass/train", weight: 10}
  - {path: "{renders}/stills", weight: 29, unsure_bars: 7}
learning_rate: 0.002
encoder_learning_rate: 0.0005
losses: {coarse: 0.5}
stages:
  - {samples: 4000, batch: 12, size: [192, 256], warm_up: 0.06}
