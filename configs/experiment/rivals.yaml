runs:
  - rule=fixed rule.horizon=5,25,50
  - rule=pace,matched,shuffled,pace_active,pace_floor,gripper
  - rule=aac,travel,chunktrust,upcycling,dvac,surprise
  - rule=fixed,pace sampler=bid,rtc,medoid,keystone
  - rule=pace filter=blend,lowpass,ensemble
  - rule=fixed rule.horizon=1 filter=ensemble   # ACT's temporal ensembling
