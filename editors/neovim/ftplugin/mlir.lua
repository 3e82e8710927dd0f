require("heddle").attach("mlir")
