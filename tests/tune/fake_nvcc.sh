#!/bin/sh
# Stands for nvcc and the GPU. Its program reports a time that follows from SIZE and from the kernel's threads, or
# misbehaves for some sizes; it notes each run in the file `runs`.
for word; do
  case $word in
    -DSIZE=*) size=${word#*=} ;;
    *.cu) threads=$(sed -n 's/.*__launch_bounds__(\([0-9]*\).*/\1/p' "$word" | head -n 1) ;;
  esac
  program=$word
done
[ "$size" = 4 ] && echo "ptxas error: too much of everything" && exit 1
cat >"$program" <<PROGRAM
#!/bin/sh
echo "$size \$*" >>runs
[ $size = 1 ] && echo "wrong result" && exit 3
[ $size = 2 ] || [ $size = "\$HANGING" ] && sleep 600
record() {
  echo "{\"kernel\": \"\$1\", \"device\": \"\${DEVICE:-Model A}\", \"failed\": 0, \"us\": \$2}"
}
echo "{\"kernels\": [\$(record "space::put<1>" $((threads + (size - 16) * (size - 16)))), \$(record other $((size * 1000)))]}" \
  >"\$TILE2CU_PROFILE_JSON"
PROGRAM
chmod +x "$program"
