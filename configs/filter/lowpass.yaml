name: lowpass
cutoff: 5.0   # Hz, at the nominal 50
