# DVAC: execute up to the first action whose denoised estimate is still unsettled.
_target_: pace.rivals.dvac.Dvac
_label_: dvac
tail: 5
deviations: 2.0
window: 5
