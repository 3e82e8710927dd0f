require("heddle").attach("heddle")
