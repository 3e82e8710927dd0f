((mlir) @injection.content
  (#set! injection.language "mlir"))
