#ifndef HEDDLE_HEDDLE_H
#define HEDDLE_HEDDLE_H

#include "core.h"
#if __has_include("catalogue.h")
#include "catalogue.h"
#endif
#if __has_include("session.h")
#include "session.h"
#endif
#if __has_include("variants.h")
#include "variants.h"
#endif
#if __has_include("document.h")
#include "document.h"
#include "tuner.h"
#endif

#endif
