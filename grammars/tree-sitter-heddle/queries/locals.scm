(script) @local.scope
(assignment target: (name) @local.definition)
(name) @local.reference
