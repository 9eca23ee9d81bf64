// RUN: skerry-opt %s --split-input-file --verify-diagnostics

func.func @use_before_definition() {
  // expected-error @+1 {{operand #0 does not dominate this use}}
  "t.use"(%late) : (i32) -> ()
  %late = "t.def"() : () -> i32
  return
}

// -----

func.func @one_path_only(%c: i1) {
  "t.br"(%c)[^left, ^join] : (i1) -> ()
^left:
  %v = "t.def"() : () -> i32
  "t.br"()[^join] : () -> ()
^join:
  // expected-error @below {{does not dominate}}
  "t.use"(%v) : (i32) -> ()
  return
}

// -----

// Valid: the definition comes later in the text, but earlier on every path. Dead blocks are free.
func.func @later_block_dominates() {
  "t.br"()[^define] : () -> ()
^use:
  "t.use"(%v) : (i32) -> ()
  "t.br"()[^use, ^define] : () -> ()
^define:
  %v = "t.def"() : () -> i32
  "t.br"()[^use] : () -> ()
^dead:
  %w = "t.use"(%w, %v) : (i32, i32) -> i32
  return
}

// -----

// Valid: the region of an unknown op may be a graph.
"t.graph"() ({
  %a = "t.node"(%b) : (i32) -> i32
  %b = "t.node"(%a) : (i32) -> i32
}) : () -> ()

// -----

func.func @own_result_inside() {
  %r = "t.holder"() ({
    "t.use"(%r) : (i32) -> () // expected-error {{does not dominate}}
  }) : () -> i32
  return
}

// -----

%outside = "t.def"() : () -> i32
func.func @isolated() {
  // expected-error @+1 {{using value defined outside the region}}
  "t.use"(%outside) : (i32) -> ()
  return
}

// -----

func.func @two_faults(%x: i32) -> i32 {
  return %x : i32 // expected-error {{must be the last operation}}
  return // expected-error-re {{has 0 operands, but {{.*}} returns 1}}
}

// -----

func.func @no_terminator() {
  func.call @no_terminator() : () -> () // expected-error {{block with no terminator}}
}

// -----

func.func @calls(%x: i32) {
  func.call @absent() : () -> () // expected-error {{'@absent' does not reference a valid function}}
  func.call @calls() : () -> () // expected-error {{incorrect number of operands}}
  %y = "t.def"() : () -> f32
  func.call @calls(%y) : (f32) -> () // expected-error {{operand type mismatch}}
  return
}

// -----

func.func private @twice()
func.func private @twice() // expected-error {{redefinition of symbol named 'twice'}}

// -----

func.func @bodiless() // expected-error {{cannot have public visibility}}

// -----

"func.func"() <{function_type = () -> (), sym_name = "loop"}> ({
^entry:
  "t.br"()[^entry] : () -> () // expected-error {{entry block}}
}) : () -> ()

// -----

return // expected-error {{expects parent op 'func.func'}}
