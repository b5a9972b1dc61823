"""What a study estimates: each statistic, its bounds, and the data it is simulated on."""
