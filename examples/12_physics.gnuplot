# Run in the folder that `physics --output` wrote to. Makes physics.png.
set terminal pngcairo size 960,340 font "Helvetica,10"
set output "physics.png"
set datafile separator ","
set multiplot layout 1,2
set xlabel "t"
set title "u'' + 2 u' + 37 u = 0"
plot "physics.csv" skip 1 using 1:3 with lines linewidth 2 linecolor "#1f5fa8" title "exact", \
     "" skip 1 every 8 using 1:2 with points pointtype 7 linecolor "#c85a00" title "network"
set title "Error"
set format y "%.0e"
plot "physics.csv" skip 1 using 1:4 with lines linewidth 2 linecolor "#c85a00" notitle
unset multiplot
