# Draws attention.csv, from `attention --output`, as attention.png.
set encoding utf8
set terminal pngcairo size 560,440 font "Helvetica,11"
set output "attention.png"
set datafile separator ","
set palette defined (0 "#ffffff", 1 "#6fa3e0")
set xlabel "attends to"
set cblabel "percent"
plot [-0.5:5.5] [5.5:-0.5] "attention.csv" skip 1 using 1:2:3:xtic(4):ytic(5) with image notitle, \
     "" skip 1 using 1:2:(sprintf("%.0f", $3)) with labels notitle
