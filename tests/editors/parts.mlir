func.func @main() {
  vector.print str "begun\n"
  cf.br ^again
^again:
  cf.br ^again
}

// -----

gpu.module @first {
  gpu.func @upper() kernel { gpu.return }
}

// -----

gpu.module @second {
  gpu.func @lower() kernel { gpu.return }
}
