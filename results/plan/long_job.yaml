task: place_shoe
runs:
  - rule=pace episodes=900
