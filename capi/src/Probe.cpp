namespace heddle { void registerPasses(); }
extern "C" __attribute__((visibility("default"))) void heddle_probe(){ heddle::registerPasses(); }
