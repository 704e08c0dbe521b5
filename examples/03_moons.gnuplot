# Run in the folder that `moons --output` wrote to. Makes moons.png.
set terminal pngcairo size 960,380 font "Helvetica,10"
set output "moons.png"
set datafile separator ","
set multiplot layout 1,2

set title "Decision boundary"
set palette defined (0 "#cfe0f5", 1 "#fbe0c8")
unset colorbox
plot [-2:2] [-1.5:1.5] "grid.csv" skip 1 using 1:2:($3 > 0) with image notitle, \
     "points.csv" skip 1 using 1:2:($3 > 0 ? 0xc85a00 : 0x1f5fa8) with points pointtype 7 pointsize 0.6 linecolor rgb variable notitle

set title "Hinge loss"
set xlabel "epoch"
plot [1:] [0:] "history.csv" skip 1 using 1:2 with lines linewidth 2 linecolor "#1f5fa8" title "training", \
     "" skip 1 using 1:3 with lines linewidth 2 linecolor "#c85a00" title "validation"
unset multiplot
