// RUN: dyn-opt %s --split-input-file --verify-diagnostics

func.func private @known(tensor<?xf32> {dyn.name = "x", dyn.axis_names = ["n"]})
    -> (tensor<?xf32> {dyn.name = "y"}) attributes {dyn.force_pure}

// -----

// expected-warning @+1 {{the attribute 'dyn.forcepure' has no meaning on 'func.func'; did you mean 'dyn.force_pure'?}}
func.func private @misspelt() attributes {dyn.forcepure}

// -----

// expected-warning @+1 {{the attribute 'dyn.nmae' has no meaning on argument 1 of 'func.func'; did you mean 'dyn.name'?}}
func.func private @argument(i1, i1 {dyn.nmae = "x"})

// -----

// expected-warning @+1 {{the attribute 'dyn.force_pure' has no meaning on result 0 of 'func.func'}}
func.func private @misplaced() -> (i1 {dyn.force_pure})
