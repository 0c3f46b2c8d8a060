# AutoHorizon: execute as far as the actions' attention to each other keeps moving forward.
_target_: pace.rivals.autohorizon.AutoHorizon
_label_: autohorizon
hold: 0.3
quantile: 0.9
