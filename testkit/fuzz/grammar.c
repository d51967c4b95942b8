/* What random graphs are made of. grammar.h has the notation. */
#include "testkit/fuzz/grammar.h"

#define F32 TN_ONLY(TN_FLOAT32)
#define F32_F64 (F32 | TN_ONLY(TN_FLOAT64))

const tn_step_family tn_step_families[] = {
    {"unary", 8},      {"activation", 6}, {"affine", 14},       {"binary", 8},
    {"select", 3},     {"cast", 3},       {"transpose", 8},     {"view", 7},
    {"size", 4},       {"slice", 7},      {"pad", 3},           {"reduction", 5},
    {"product", 8},    {"layer", 10},     {"constant", 3},      {"branch", 3, true},
    {"loop", 3, true}, {"call", 2, true}, {"unknown", 3, true}, {0},
};

const tn_production tn_productions[] = {
    /* Constants: those that rules look for, and those that swallow or cancel their neighbours. */
    {"number", IN_BOTH, "<0|1|1|-1|2|0.5|3|6|-3|0.1|-0.75|100>", TN_FLOATS},
    {"number", IN_BOTH, "<0|1|1.5|2|0.25|0.3|-2|0.044715|1.4142135>", TN_FLOATS},
    {"number", IN_BOTH, "<0|1|-1|<-|><1e-8|1e-5|1e-3|3600|1e4|1e8|1.7e9>>", F32_F64},
    {"number", IN_BOTH, "<0|1|1|-1|2|3|-3|7|100|65536|2147483647>", TN_INTEGERS},
    {"scalar", IN_BOTH, "$T(<number>)"},
    {"tensor", IN_BOTH, "<<weights @>|<weights @>|$T[@]{<number>}>"},
    {"weights", IN_BOTH, "random(<-2, 2|-1, 1|0.25, 4>, seed=<seed>) $T[@]", TN_FLOATS},
    {"weights", IN_BOTH, "random(-5, 9, seed=<seed>) $T[@]", TN_INTEGERS},
    {"positive", IN_BOTH, "random(<0.25, 4|1e-5, 1e-3>, seed=<seed>) $T[@]", TN_FLOATS},
    {"operand", IN_BOTH, "<<scalar>|$scalar|<tensor <broadcast>>|<tensor <broadcast>>>"},
    {"small", IN_BOTH, "<1|2|3>"},
    {"epsilon", IN_BOTH, "<1e-5|1e-3|1e-12|0.1>"},
    {"signed_axis", IN_BOTH, "$axis"},
    {"signed_axis", IN_BOTH, "<from_end $axis>", .since = 11},
    {"dim_name", IN_ONNX, "<N|N|seq|None|\"-1\"|?>"},
    {"dim_name", IN_TF, "?"},

    /* How each format spells the same thing. */
    {"Add", IN_BOTH, "Add"},
    {"Add", IN_TF, "AddV2", .since = 134},
    {"Div", IN_ONNX, "Div"},
    {"Div", IN_TF, "RealDiv", TN_FLOATS},
    {"Div", IN_TF, "<Div|FloorDiv|FloorMod>", TN_INTEGERS},
    {"Max", IN_ONNX, "Max"},
    {"Max", IN_TF, "Maximum"},
    {"Min", IN_ONNX, "Min"},
    {"Min", IN_TF, "Minimum"},
    {"Not", IN_ONNX, "Not"},
    {"Not", IN_TF, "LogicalNot"},
    {"AndOr", IN_ONNX, "<And|Or>"},
    {"AndOr", IN_TF, "<LogicalAnd|LogicalOr>"},
    {"Where", IN_ONNX, "Where"},
    {"Where", IN_TF, "Select"},
    {"Where", IN_TF, "SelectV2", .since = 134},
    {"Compare", IN_ONNX, "<Less|Greater|LessOrEqual|GreaterOrEqual|Equal>"},
    {"Compare", IN_TF, "<Less|Greater|LessEqual|GreaterEqual|Equal|NotEqual>"},
    {"ints", IN_ONNX, "i64[@]"},
    {"ints", IN_TF, "i32[@]"},
    {"axes13", IN_ONNX, "axes=[@]", .until = 13},
    {"axes13", IN_ONNX, "i64[@]", .since = 13},
    {"axes18", IN_ONNX, "axes=[@]", .until = 18},
    {"axes18", IN_ONNX, "i64[@]", .since = 18},
    {"keep", IN_ONNX, "keepdims=1"},
    {"keep", IN_TF, "keep_dims=true"},
    {"drop", IN_ONNX, "keepdims=0"},
    {"drop", IN_TF, "keep_dims=false"},
    {"over", IN_BOTH, "<$signed_axis|$signed_axis|0,1|1,2>"},
    {"sum", IN_ONNX, "ReduceSum(@, <axes13 $over>"},
    {"sum", IN_TF, "Sum(@, i32[$over]"},
    {"mean", IN_ONNX, "ReduceMean(@, <axes18 $over>"},
    {"mean", IN_TF, "Mean(@, i32[$over]"},
    {"extreme", IN_ONNX, "Reduce<Max|Min>(@, <axes18 $over>"},
    {"extreme", IN_TF, "<Max|Min>(@, i32[$over]"},
    {"last_mean", IN_ONNX, "ReduceMean(@, <axes18 -1>, keepdims=1)"},
    {"last_mean", IN_TF, "Mean(@, i32[-1], keep_dims=true)"},
    {"order", IN_ONNX, "perm=[@]"},
    {"order", IN_TF, "<i32|i64>[@]"},
    {"concat", IN_ONNX, "Concat(@, axis=$signed_axis)"},
    {"concat", IN_TF, "ConcatV2(@, i32($signed_axis))"},
    {"list", IN_ONNX, "Concat(@, axis=0)"},
    {"list", IN_TF, "ConcatV2(@, i32(0))"},
    {"gather", IN_ONNX, "Gather(@, axis=$signed_axis)"},
    {"gather", IN_TF, "GatherV2(@, i32($signed_axis))"},
    {"pick", IN_ONNX, "Gather(@)"},
    {"pick", IN_TF, "GatherV2(@, i32(0))"},
    {"unsqueeze", IN_ONNX, "Unsqueeze(@, <axes13 $axis>)"},
    {"unsqueeze", IN_TF, "ExpandDims(@, i32($axis))"},
    {"squeeze", IN_ONNX, "Squeeze(@, <axes13 $axis>)"},
    {"squeeze", IN_TF, "Squeeze(@, squeeze_dims=[$axis])"},
    {"clip", IN_ONNX, "Clip(@, min=<0.0|-1.0|-3.0>, max=<6.0|1.0|3.0>)", F32, .until = 11},
    {"clip", IN_ONNX, "Clip(@, $T(<0|-1|-3>)<, $T(<6|1|3|-2>)|, $T(6)|>)", F32, .since = 11},
    {"clip", IN_ONNX, "Clip(@, $T(<0|-1|-3>), $T(<6|1|3>))", .since = 13},
    {"clip", IN_TF, "<Relu6(@)|ClipByValue(@, $T(<0|-1|-3>), $T(<6|1|3>))>"},
    {"cut", IN_ONNX, "Slice(@, starts=[<0|0|1|-1|-2>], ends=[<1|2|-1|99>], axes=[$axis])",
     .until = 10},
    {"cut", IN_ONNX,
     "Slice(@, i64[<0|0|1|-1|-2>], i64[<1|2|3|-1|99|9223372036854775807>], i64[$signed_axis]"
     "<||, i64[1]|, i64[2]>)",
     .since = 10},
    {"cut", IN_ONNX,
     "Slice(@, i64[<-1|1|99>], i64[<0|-99|-9223372036854775808>], i64[$axis], i64[-<1|2>])",
     .since = 10},
    {"cut", IN_TF,
     "StridedSlice(@, i32[<each <0|0|1|-1|-2>;0>], i32[<each <1|2|3|-1|99>;2147483647>], "
     "i32[<each <1|1|2>;1>])"},
    {"cut", IN_TF,
     "StridedSlice(@, i32[<0|1|-1>,<0|1>], i32[<1|2|-1>,<2|99>], i32[1,<1|2|-1>], "
     "begin_mask=<0|1|2|3>, end_mask=<0|1|2|3><|, shrink_axis_mask=1|, ellipsis_mask=1|, "
     "new_axis_mask=1>)"},
    {"cut", IN_TF, "Slice(@, i32[<each <0|1>;0>], i32[<each <1|2|-1>;-1>])"},
    {"margin", IN_BOTH, "<0|1|1|2>"},
    {"padded", IN_ONNX, "Pad(@, pads=[$margins]<|, value=1.5>)", F32_F64, .until = 11},
    {"padded", IN_ONNX, "Pad(@, i64[$margins]<||, <scalar>|, mode=\"edge\">)", F32_F64,
     .since = 11},
    {"padded", IN_TF, "<Pad(@, <margins>)|PadV2(@, <margins>, <scalar>)>"},
    {"margins", IN_ONNX, "<each <margin>;<0|0|0|1>>,<each <margin>;0>"},
    {"margins", IN_TF, "i32[<each [<margin>,<margin>];[0,<0|0|0|1>]>]"},
    {"framed", IN_ONNX, "Pad(@, pads=[0,0,<margin>,1,0,0,1,<margin>])", .until = 11},
    {"framed", IN_ONNX, "Pad(@, i64[0,0,<margin>,1,0,0,1,<margin>])", .since = 11},
    {"framed", IN_TF, "Pad(@, i32[[0,0],[<margin>,1],[1,<margin>],[0,0]])"},

    /* Elementwise steps */
    {"unary", IN_BOTH, "%y = <Neg|Neg|Abs|Identity|Sign>($x)"},
    {"unary", IN_BOTH, "%y = <Relu|Tanh|Sigmoid|Exp|Sqrt|Log|Reciprocal>($x)", TN_FLOATS},
    {"unary", IN_BOTH, "%y = <Relu|Relu|Floor|Ceil|Round|Erf|Sin|Softplus|Softsign|Elu|Selu>($x)",
     F32},
    {"unary", IN_BOTH,
     "%a = Abs($x); %b = <Add>(%a, $T(<1|<epsilon>>)); %y = <Sqrt|Log|Reciprocal>(%b)", TN_FLOATS},
    {"unary", IN_BOTH, "%a = Exp($x); %y = <Sub(%a, $T(1))|Log(%a)>", TN_FLOATS},
    {"unary", IN_BOTH, "%y = Pow($x, $T(<2|2|1|3|-1|0.5|0>))", F32_F64},
    {"unary", IN_ONNX, "%y = <Dropout|HardSigmoid|HardSwish|Gelu|Mish>($x)", F32},
    {"unary", IN_TF, "%y = <Square|StopGradient|Snapshot|ZerosLike|OnesLike>($x)"},
    {"unary", IN_TF, "%y = <Rsqrt|Log1p|Expm1>($x)", TN_FLOATS},
    {"unary", IN_TF,
     "%n = <NoOp(^$z)|Identity($z)|Const(dtype=i32, value=i32(1))>; %y = Identity($x, ^%n)",
     .deepest = TN_IN_BODY},
    {"unary", IN_TF,
     "%n = Size($x); %c = GreaterEqual(%n, i32(0)); %a = Assert(%c, %n, T=[i32]); %y = "
     "Identity($x, ^%a)"},

    {"activation", IN_BOTH, "%y = <<clip $x>|<Max>($x, <scalar>)|<Min>($x, <scalar>)>"},
    {"activation", IN_BOTH, "%a = <Max>($x, $T(<0|-1|2>)); %y = <Min>(%a, $T(<6|1>))", TN_FLOATS},
    {"activation", IN_BOTH, "%a = Sigmoid($x); %y = Mul(<$x, %a|%a, $x>)", TN_FLOATS},
    {"activation", IN_BOTH, "%a = Softplus($x); %b = Tanh(%a); %y = Mul($x, %b)", F32},
    {"activation", IN_BOTH, "%a = Mul($x, $T(<0.1|0.2|1.5|-1>)); %y = <Max>(<$x, %a|%a, $x>)",
     TN_FLOATS},
    {"activation", IN_BOTH, "%y = LeakyRelu($x, alpha=<0.1|0.01|1.5>)", F32},
    {"activation", IN_BOTH,
     "%a = Neg($x); %b = Exp(%a); %c = <Add>(%b, $T(1)); %d = <<Div>($T(1), %c)|Reciprocal(%c)>\n"
     "%y = <Identity(%d)|Log(%d)|Mul($x, %d)>",
     TN_FLOATS},
    {"activation", IN_BOTH,
     "%a = <Div>($x, $T(1.4142135)); %b = Erf(%a); %c = <Add>(%b, $T(1)); %d = Mul($x, %c)\n"
     "%y = Mul(%d, $T(0.5))",
     F32},
    {"activation", IN_BOTH,
     "%a = <Add>($x, $T(3)); %b = <clip %a>; %c = <Div>(%b, $T(6)); %y = <Identity(%c)|Mul($x, "
     "%c)>",
     F32},

    {"scaled", IN_BOTH, "<<Add>|<Add>|Sub|Mul|Mul>(<@, <operand>|@, <operand>|<operand>, @>)"},
    {"scaled", IN_BOTH, "<<Add>|Sub|Mul|<Div>>(@, <operand>)", TN_FLOATS},
    {"affine", IN_BOTH, "%y = <scaled $x>"},
    {"affine", IN_BOTH, "%a = <scaled $x>; %y = <scaled %a>"},
    {"affine", IN_BOTH, "%a = <scaled $x>; %b = <scaled %a>; %y = <scaled %b>"},
    {"affine", IN_BOTH, "%y = <Div>($x, $T(<1|2|3|-4>))"},

    {"binary", IN_BOTH, "%y = <<Add>|<Add>|Sub|Mul|<Max>|<Min>>(<$x, $z|$z, $x>)"},
    {"binary", IN_BOTH, "%y = <Div>($x, $z)", TN_FLOATS},
    {"binary", IN_BOTH, "%a = Neg($z); %y = <<Add>|Sub>(<$x, %a|%a, $x>)"},
    {"binary", IN_BOTH, "%a = <scaled $x>; %b = <scaled <$x|$z>>; %y = <<Add>|Sub>(%a, %b)"},
    {"binary", IN_BOTH, "%a = <Add>($x, $z); %b = <Add>(%a, <$x|$z>); %y = <Add>(%b, <$z|%a>)"},
    {"binary", IN_BOTH, "%a = Abs($x); %b = Abs($x); %y = <Mul|Sub|<Add>>(%a, %b)"},
    {"binary", IN_BOTH,
     "%a = Mul($x, <$z|<operand>>); %b = Mul($x, <operand>); %y = <<Add>|Sub>(%a, %b)"},
    {"binary", IN_ONNX, "%y = Sum($x, $z, <operand>)", F32_F64},
    {"binary", IN_TF, "%y = <AddN($x, $twin, $x)|SquaredDifference($x, $z)>"},

    {"select", IN_BOTH,
     "%c = <Compare>($x, <$twin|<scalar>>); %y = <Where>(%c, <$x, $twin|$twin, $x|$x, $x>)",
     F32 | TN_INDICES},
    {"select", IN_ONNX, "%c = <Compare>($x, <$z|<scalar>>); %y = Where(%c, $z, <operand>)",
     F32 | TN_INDICES},
    {"select", IN_TF, "%c = <Compare>($x, <$z|<scalar>>); %y = SelectV2(%c, $z, <operand>)",
     .since = 134},
    {"select", IN_BOTH, "%c = Greater($x, $T(0)); %a = Mul($x, $T(0.2)); %y = <Where>(%c, $x, %a)",
     F32},
    {"select", IN_BOTH,
     "%a = <Compare>($x, <$twin|<scalar>>); %b = <<Not>(%a)|<AndOr>(%a, "
     "<%a|bool(true)|bool(false)>)>\n"
     "%y = <<Where>(%b, $x, $twin)|Cast(%b, <to $T>)>",
     F32 | TN_INDICES},

    /* ONNX Runtime loses the second of two Casts if a body captures it, hence each Identity. */
    {"cast", IN_BOTH,
     "%a = Cast($x, <to <f64|f32|f16|$T|bool>>); %b = Cast(%a, <to $T>); %y = Identity(%b)",
     TN_FLOATS},
    {"cast", IN_BOTH,
     "%a = Cast($x, <to <i64|i32|i8|u8|bool>>); %b = Cast(%a, <to $T>); %y = Identity(%b)",
     TN_INTEGERS},
    {"cast", IN_BOTH, "%a = Cast($x, <to <f32|f32|f64>>); %y = Identity(%a)"},
    /* A cast of what an integer type cannot hold has no defined result. */
    {"cast", IN_BOTH,
     "%a = Abs($x); %c = Less(%a, $T(100)); %o = Cast(%c, <to $T>); %b = <Where>(%c, $x, %o)\n"
     "%y = Cast(%b, <to <i32|i64>>)",
     F32},
    {"cast", IN_ONNX, "%a = CastLike($x, <$z|f32(0)>); %y = Identity(%a)"},
    {"cast", IN_TF, "%a = Bitcast($x, type=<i32|f32>); %y = Bitcast(%a, type=f32)", F32},

    /* Steps that move elements */
    {"transpose", IN_BOTH, "%y = Transpose($x, <order <permutation>>)"},
    {"transpose", IN_BOTH,
     "%a = Transpose($x, <order $permutation>); %b = <between %a>\n"
     "%y = Transpose(%b, <order <<inverse>|<inverse>|<permutation>>>)"},
    {"transpose", IN_BOTH,
     "%a = Transpose($x, <order $permutation>); %b = Transpose($z, <order $permutation>)\n"
     "%y = <<Add>(%a, %b)|Mul(%a, %b)|<concat %a, %b>>"},
    {"between", IN_BOTH, "<Abs(@)|<scaled @>|<cut @>|<padded @>|<gather @, <ints 0,0>>>"},
    {"between", IN_BOTH, "<<sum @>, <keep>)|Softmax(@)|Tanh(@)>", F32},

    {"view", IN_BOTH,
     "%y = Reshape($x, <ints <-1|-1,<dim -1>|<dim 0>,-1|-1,<small>|<small>,-1,<small>|1,-1,1,<dim "
     "-1>>>)"},
    {"view", IN_BOTH, "%y = <<unsqueeze $x>|<squeeze $x>>"},
    {"view", IN_BOTH,
     "%a = <unsqueeze $x>; %b = <Neg(%a)|<scaled %a>|Identity(%a)>; %y = <squeeze %b>"},
    {"view", IN_BOTH, "%y = Tile($x, <ints <each <1|2>;1>>)", F32 | TN_INDICES},
    {"view", IN_BOTH,
     "%a = Reshape($x, <ints -1,<2|3>,<1|2|3>>); %b = Transpose(%a, <order <0,2,1|1,0,2|2,0,1>>)\n"
     "%y = Reshape(%b, <ints <-1|-1,<dim -1>|$dims>>)"},
    {"view", IN_ONNX, "%y = <Flatten($x, axis=$axis)|Reshape($x, i64[<0,-1|0,0,-1|-1,0|0,-1,2>])>"},
    {"view", IN_ONNX, "%y = Expand($x, i64[<|2,><each <1|1|3>>])"},
    {"view", IN_TF,
     "%y = <ReverseV2($x, i32[$signed_axis])|Pack($x, $z, axis=$axis)|BroadcastTo($x, "
     "i32[2,$dims])>"},

    {"size", IN_BOTH,
     "%s = Shape($x); %a = Reshape($x, <ints -1>); %b = Abs(%a); %y = Reshape(%b, %s)"},
    {"size", IN_BOTH,
     "%s = Shape(<$x|$z>); %n = <pick %s, <ints <0|$axis>>>; %t = <list <%n, <ints -1>|<ints -1>, "
     "%n>>\n"
     "%y = Reshape($x, %t)"},
    {"size", IN_BOTH,
     "%s = Shape($x); %n = <pick %s, <ints $axis>>; %m = <Identity(%n)|<Add>(%n, <ints 1>)|Mul(%n, "
     "%n)>\n"
     "%k = Cast(%m, <to $T>); %y = <Mul|<Add>|<Div>>($x, %k)"},
    {"size", IN_BOTH, "%y = Shape($x)"},
    {"size", IN_ONNX,
     "%s = Shape($x); %n = Gather(%s, i64[0]); %t = Concat(%n, i64[<2|1,1>], axis=0); %y = "
     "Expand(<scalar>, %t)"},
    {"size", IN_ONNX,
     "%s = Shape($x); %a = ConstantOfShape(%s, value=$T[<number>]); %y = <Add|Mul>($z, %a)"},
    {"size", IN_ONNX, "%s = Shape($x); %a = Expand(<operand>, %s); %y = <Add|Mul>($x, %a)"},
    {"size", IN_ONNX,
     "%s = Shape($x); %n = Gather(%s, i64[$axis]); %y = Slice($z, i64[0], %n, i64[<axis>])",
     .since = 10},
    {"size", IN_TF, "%s = Shape($x); %a = Fill(%s, <scalar>); %y = <<Add>|Mul>($z, %a)"},
    {"size", IN_TF,
     "%s = Shape($x); %n = StridedSlice(%s, i32[0], i32[1], i32[1], shrink_axis_mask=1)\n"
     "%t = Pack(%n, i32(-1)); %y = Reshape($x, %t)"},

    {"slice", IN_BOTH, "%y = <cut $x>"},
    {"slice", IN_BOTH, "%a = <<cut $x>|<concat $x, $z>|<padded $x>>; %y = <cut %a>"},
    {"slice", IN_BOTH, "%a = <cut $x>; %b = <cut $x>; %y = <concat %a, %b>"},
    {"slice", IN_BOTH, "%y = <concat <$x, $z|$x, $z, $x|$x, <tensor $dims>>>"},
    {"slice", IN_BOTH, "%a = Abs($x); %b = Abs($z); %y = <concat %a, %b>"},
    {"slice", IN_BOTH,
     "%a = <Add>($x, <operand>); %b = <Add>($z, <operand>); %y = <concat %a, %b>"},
    {"slice", IN_BOTH, "%a = Neg($x); %b = <concat %a, $z>; %y = Mul(%b, <operand>)"},
    {"slice", IN_BOTH, "%y = <gather $x, <i64(0)|<ints 0>|<ints 0,0>>>"},
    {"slice", IN_BOTH,
     "%a = <gather $x, random(0, <dim $axis>) i64[3]>\n"
     "%y = <gather %a, <ints <2,0|0,1,2|1>>>"},
    {"slice", IN_ONNX,
     "%a, %b = Split($x, axis=$axis); %y = <<concat %a, %b>|<concat %b, %a>|Mul(%a, %b)>", F32,
     .until = 18},
    {"slice", IN_ONNX,
     "%a, %b = Split($x, i64[1,<small>], axis=$axis); %y = <<concat %a, %b>|Neg(%b)>", .since = 13},
    {"slice", IN_TF,
     "%a = Split(i32($axis), $x, num_split=2); %y = <<concat %a, %a:1>|<concat %a:1, %a>|Mul(%a, "
     "%a:1)>"},
    {"slice", IN_TF,
     "%a = Unpack($x, axis=$axis, num=2); %y = Pack(<%a, %a:1|%a:1, %a>, axis=<axis>)"},

    {"pad", IN_BOTH, "%y = <padded $x>"},

    {"reduction", IN_BOTH, "%y = <<sum $x>|<mean $x>|<extreme $x>>, <<keep>|<drop>>)", F32},
    {"reduction", IN_BOTH, "%y = <sum $x>, <<keep>|<drop>>)", F32_F64},
    {"reduction", IN_TF, "%y = <<sum $x>|<mean $x>|<extreme $x>>, <<keep>|<drop>>)"},
    {"reduction", IN_BOTH, "%a = <sum $x>, <keep>); %y = <<Div>(%a, $T(<dim $axis>))|<squeeze %a>>",
     F32},
    {"reduction", IN_BOTH, "%a = <Relu|Tanh|Exp|Neg>($x); %y = <extreme %a>, <drop>)", F32},
    {"reduction", IN_BOTH,
     "%m = <extreme $x>, <keep>); %a = Sub($x, %m); %e = Exp(<%a|$x>); %s = <sum %e>, <keep>)\n"
     "%y = <Div>(%e, %s)",
     F32},
    {"reduction", IN_BOTH,
     "%m = <last_mean $x>; %c = Sub($x, %m); %q = <Mul(%c, %c)|Pow(%c, $T(2))>; %v = <last_mean "
     "%q>\n"
     "%e = <Add>(%v, $T(<epsilon>)); %d = Sqrt(%e); %n = <Div>(%c, %d); %y = Mul(%n, <weights <dim "
     "-1>>)",
     F32},
    {"reduction", IN_BOTH,
     "%q = Mul($x, $x); %v = <last_mean %q>; %e = <Add>(%v, $T(<epsilon>)); %d = Sqrt(%e)\n"
     "%y = <Div>($x, %d)",
     F32},
    {"reduction", IN_BOTH,
     "%m = <last_mean $x>; %c = Sub($x, %m); %q = Mul(%c, %c); %v = <last_mean %q>\n"
     "%e = <Add>(%v, $T(<epsilon>)); %d = Sqrt(%e); %r = Reciprocal(%d); %k = Mul(%r, <weights "
     "<dim -1>>)\n"
     "%a = Mul($x, %k); %b = Mul(%m, %k); %o = Sub(<weights <dim -1>>, %b); %y = <Add>(%a, %o)",
     F32},
    {"reduction", IN_ONNX, "%y = <Softmax|LogSoftmax>($x, axis=$signed_axis)", F32},
    {"reduction", IN_TF, "%a = <Identity($x)|<unsqueeze $x>>; %y = <Softmax|LogSoftmax>(%a)",
     F32_F64},

    /* Products and layers, often with what folds into them. */
    {"columns", IN_BOTH, "<1|2|3|4>"},
    {"after", IN_BOTH, "<Identity(@)|Relu(@)|<<Add>|Mul|Sub>(@, <<scalar>|<tensor $columns>>)>"},
    {"matmul", IN_ONNX, "MatMul(@, <tensor <dim -1>,$columns>)"},
    {"matmul", IN_ONNX,
     "Gemm(@, <weights $columns,<dim -1>>, <tensor $columns>, transB=1<|, alpha=0.5|, beta=2.0>)",
     F32},
    {"matmul", IN_TF,
     "<MatMul(@, <tensor <dim -1>,$columns>)|MatMul(@, <weights $columns,<dim -1>>, "
     "transpose_b=true)>"},
    {"matmul", IN_TF, "BatchMatMulV2(@, <tensor <dim -1>,$columns>)", .since = 134},
    {"product", IN_BOTH, "%y = <matmul $x>", F32_F64},
    {"product", IN_BOTH, "%a = <scaled $x>; %y = <matmul %a>", F32_F64},
    {"product", IN_BOTH, "%a = <matmul $x>; %b = <after %a>; %y = <after %b>", F32},
    {"product", IN_BOTH,
     "%a = <matmul $x>; %b = <matmul $twin>; %c = <after %a>; %d = <after %b>; %y = <Add>(<%a|%c>, "
     "<%b|%d>)",
     F32},
    {"product", IN_BOTH,
     "%t = Transpose(<weights $columns,<dim -1>>, <order 1,0>); %y = MatMul($x, %t)", F32_F64},
    {"product", IN_BOTH,
     "%a = Reshape($x, <ints -1,2,3>); %t = Transpose(%a, <order 0,2,1>); %f = Reshape(%t, <ints "
     "-1,6>)\n"
     "%y = MatMul(%f, <weights 6,$columns>)",
     F32},
    {"product", IN_BOTH,
     "%s = Shape($x); %a = Reshape($x, <ints -1,<dim -1>>); %b = MatMul(%a, <weights <dim -1>,<dim "
     "-1>>)\n"
     "%y = Reshape(%b, %s)",
     F32},
    {"product", IN_ONNX,
     "%t = Transpose($z, perm=[<1,0|0,2,1|0,1,3,2>]); %y = MatMul(<$x, %t|%t, $x>)", F32_F64},
    {"product", IN_TF, "%t = Transpose($z, i32[1,0]); %y = MatMul(<$x, %t|%t, $x>)", F32_F64},
    {"product", IN_TF,
     "%a = <matmul $x>; %b = BiasAdd(%a, <tensor $columns>); %y = "
     "<Relu|Relu6|Elu|Tanh|Identity>(%b)",
     F32},

    {"stride", IN_BOTH, "<1|1|2>"},
    {"padding", IN_ONNX, "<|, pads=[1,1,1,1]|, pads=[0,1,1,0]|, auto_pad=\"SAME_UPPER\">"},
    {"padding", IN_TF, "padding=\"<SAME|VALID>\""},
    {"conv", IN_ONNX,
     "Conv(@, <weights $columns,<dim 1>,<small>,<small>><|, <tensor $columns>>, "
     "strides=[<stride>,<stride>]<padding>)"},
    {"conv", IN_ONNX,
     "Conv(@, <weights <dim 1>,1,2,<small>>, group=<dim 1>, dilations=[<stride>,1], "
     "pads=[1,1,1,1])"},
    {"conv", IN_ONNX,
     "ConvTranspose(@, <weights <dim 1>,$columns,3,3><|, <tensor $columns>>, "
     "strides=[$stride,$stride]<|, pads=[1,1,1,1]>)"},
    {"conv", IN_TF,
     "Conv2D(@, <weights <small>,<small>,<dim 3>,$columns>, strides=[1,<stride>,<stride>,1], "
     "<padding>)"},
    {"conv", IN_TF,
     "DepthwiseConv2dNative(@, <weights <small>,<small>,<dim 3>,<1|2>>, "
     "strides=[1,$stride,$stride,1], <padding>)"},
    {"pool", IN_ONNX,
     "MaxPool(@, kernel_shape=[<2|3>,<2|3>], strides=[<stride>,<stride>]<padding>)"},
    {"pool", IN_ONNX,
     "AveragePool(@, kernel_shape=[<2|3>,<2|3>], strides=[<stride>,<stride>]<padding>, "
     "count_include_pad=<0|1>)"},
    {"pool", IN_ONNX, "<Max|Average>Pool(@, kernel_shape=[1,1], strides=[<stride>,2])"},
    {"pool", IN_TF,
     "<Max|Avg>Pool(@, ksize=[1,<small>,<small>,1], strides=[1,<stride>,<stride>,1], <padding>)"},
    {"statistics", IN_BOTH,
     "<tensor @>, <tensor @>, <tensor @>, <positive @>, epsilon=<1e-3|1e-4|0.1>"},
    {"layer", IN_BOTH, "%y = <<conv $x>|<pool $x>>", F32},
    {"layer", IN_BOTH,
     "%a = <<framed $x>|<scaled $x>|<pool $x>>; %y = <<conv %a>|<conv %a>|<pool %a>>", F32},
    {"layer", IN_BOTH, "%a = <conv $x>; %y = <Relu(%a)|<clip %a>|<cut %a>|Mul(%a, <scalar>)>", F32},
    {"layer", IN_ONNX, "%y = BatchNormalization($x, <statistics <dim 1>>)", F32},
    {"layer", IN_ONNX,
     "%a = <conv $x>; %y = <BatchNormalization(%a, <statistics $columns>)|<Add|Mul>(%a, <tensor "
     "$columns,1,1>)>",
     F32},
    {"layer", IN_ONNX, "%y = LayerNormalization($x, <tensor <dim -1>><|, <tensor <dim -1>>>)", F32,
     17},
    {"layer", IN_TF, "%y = FusedBatchNorm($x, <statistics <dim 3>>, is_training=false)", F32},
    {"layer", IN_TF,
     "%a = <conv $x>; %y = FusedBatchNormV3(%a, <statistics $columns>, is_training=false)", F32,
     .since = 134},
    {"layer", IN_TF, "%a = <conv $x>; %b = BiasAdd(%a, <tensor $columns>); %y = <after %b>", F32},
    {"layer", IN_TF,
     "%a = SpaceToBatchND($x, i32[2,2], i32[[2,<2|3>],[2,<2|3>]])\n"
     "%b = Conv2D(%a, <weights <2|3>,<2|3>,<dim 3>,2>, strides=[1,1,1,1], padding=\"VALID\")\n"
     "%y = BatchToSpaceND(%b, i32[2,2], i32[[0,<0|1>],[0,<0|1>]])",
     F32},
    {"layer", IN_TF,
     "%a = MaxPool($x, ksize=[1,1,1,1], strides=[1,<stride>,2,1], <padding>)\n"
     "%y = <Conv2D|DepthwiseConv2dNative>(%a, <weights 1,1,<dim 3>,2>, strides=[1,1,1,1], "
     "<padding>)",
     F32},
    {"layer", IN_ONNX,
     "%a = <Max|Average>Pool($x, kernel_shape=[1,1], strides=[<stride>,2]); %y = Conv(%a, <weights "
     "2,<dim 1>,1,1>)",
     F32},
    {"layer", IN_BOTH, "%a = <Relu|Abs|Neg>($x); %b = <framed %a>; %y = <pool %b>", F32},

    /* The steps after this one are folded. */
    {"constant", IN_BOTH, "%y = const <tensor <$dims|<broadcast>>>"},

    /* Control flow */
    {"condition", IN_BOTH, "%c = const bool(<true|false>)"},
    {"condition", IN_BOTH, "%c = <Identity|<Not>>(flag)", .deepest = TN_IN_BODY},
    {"condition", IN_ONNX, "%n = Size($x); %c = Greater(%n, i64(<0|6|24>))"},
    {"condition", IN_TF, "%n = Size($x); %c = Greater(%n, i32(<0|6|24>))"},
    {"arm", IN_ONNX, "{ %@ = capture $x\n<block %@>output <end> }"},
    {"arguments", IN_TF, "%v = input $T[*]; %w = input $T[*]"},
    {"arm", IN_TF, "{ <arguments>\n<function_block>output <end> }"},
    {"branch", IN_ONNX, "<condition>\n%y = If(%c, then_branch=<arm t>, else_branch=<arm e>)"},
    {"branch", IN_TF,
     "<condition>\n%y = <|Stateless>If(%c, $x, $z, Tout=[$T], then_branch=<arm>, "
     "else_branch=<arm>)",
     .since = 134},
    {"branch", IN_TF,
     "%n = Rank($x); %y = Case(<%n|i32(0)|i32(-1)>, $x, $z, Tout=[$T], branches=[<arm>, <arm>, "
     "<arm>])",
     .since = 134},
    {"branch", IN_TF,
     "<condition>\n%s = Switch($x, %c); %t = Identity(%s:1); %e = Identity(%s)\n"
     "<block %t>%a = Identity(<end>, ^%t)\n<block %e>%b = Identity(<end>, ^%e)\n%y = Merge(%a, %b)",
     .deepest = TN_IN_BODY},

    {"trips", IN_BOTH, "<0|1|2|3>"},
    {"loop", IN_ONNX,
     "%y = Loop(i64(<trips>), <bool(true)|_>, $x, body={ %i = input i64[]; %go = input bool[]; %v "
     "= input $T[*]\n"
     "%on = Identity(%go)\n<block %v>output %on, <end> })",
     .since = 11},
    {"loop", IN_ONNX,
     "%y, %twin, %stack = Loop(i64(<small>), bool(true), $x, $x, body={ %i = input i64[]; %go = "
     "input bool[]\n"
     "%v = input $T[*]; %u = input $T[*]; %on = Less(%i, i64(<1|9>)); %k = <Identity|Neg>(%u)\n"
     "%m = <Add|Sub>(%v, <%u|$x>); %item = Neg(%i)\n<block %m>output %on, <end>, %k, %item })",
     .since = 11},
    {"loop", IN_ONNX,
     "%p, %q = Loop(i64(<trips>), _, $x, $x, body={ %i = input i64[]; %go = input bool[]\n"
     "%v = input $T[*]; %u = input $T[*]; %on = Identity(%go); %a = Neg(%v); %b = <Neg|Abs>(%u)\n"
     "output %on, %a, %b }); %y = Add(%p, %q)",
     .since = 11},
    {"loop", IN_TF,
     "%l = <|Stateless>While(i32(0), $x, $z, cond={ %i = input i32[*]; <arguments>\n"
     "%go = Less(%i, i32(<trips>)); output %go }, body={ %i = input i32[*]; <arguments>\n"
     "%j = <Add>(%i, i32(1))\n<function_block>output %j, <end>, %w }); %y = Identity(%l:1)",
     .since = 134},
    {"loop", IN_TF,
     "%l = While(i32(0), $x, $x, cond={ %i = input i32[*]; <arguments>\n"
     "%go = Less(%i, i32(<trips>)); output %go }, body={ %i = input i32[*]; <arguments>\n"
     "%j = <Add>(%i, i32(1)); %a = Neg(%v); %b = <Neg|Abs>(%w); output %j, %a, %b })\n"
     "%y = <Add>(%l:1, %l:2)",
     .since = 134},
    {"frame", IN_TF, "frame_name=\"%frame\""},
    {"variable", IN_TF,
     "%@_m = Merge(%@_e, %@_n, T=$T); %@_s = Switch(%@_m, %c); %@ = Identity(%@_s:1)\n"
     "%@_e = Enter($x, <frame>); %@_n = NextIteration(%@_next, T=$T)"},
    {"loop", IN_TF,
     "%ie = Enter(i32(0), <frame>); %im = Merge(%ie, %in, T=i32); %is = Switch(%im, %c); %i = "
     "Identity(%is:1)\n"
     "%end = Enter(i32(<trips>), <frame>, is_constant=true); %go = Less(%im, %end); %c = "
     "LoopCond(%go)\n"
     "%one = Const(^%i, dtype=i32, value=i32(1)); %j = <Add>(%i, %one); %in = NextIteration(%j, "
     "T=i32)\n"
     "%k = Enter(<$x|<scalar>>, <frame>, is_constant=true)\n<variable u>\n<variable v>\n"
     "%u_next = <Identity(%u)|Neg(%u)|Mul(%u, %k)>; %a = <<Add>|Sub|Mul>(%v, <%u|%k>)\n"
     "%v_next = <Identity|Abs|Neg>(%a); %y = Exit(%v_s)",
     .deepest = TN_AT_TOP},

    {"call", IN_ONNX,
     "<define local.%f(%v, %w) -> (%r) {\n<function_block>%r = Identity(<end>); output %r }>"
     "%a = local.%f($x, $z); %y = <Identity(%a)|local.%f(%a, $z)>",
     .since = 11, .deepest = TN_IN_BODY},
    {"call", IN_TF,
     "<define F%f(%v: $T, %w: $T) -> (%r: $T) {\n<function_block>%r = Identity(<end>); output %r }>"
     "%a = F%f($x, $z); %y = <Identity(%a)|F%f(%a, $z)>"},
    {"call", IN_TF, "%y = <|Stateful>PartitionedCall($x, $z, Tin=[$T, $T], Tout=[$T], f=<arm>)",
     .since = 134},

    /* Ops that the runtimes have and tenon has not, with or without a recorded shape. */
    {"unknown", IN_ONNX, "%y = com.microsoft.SampleOp($x) -> $T[<$dims|*>]", F32,
     .deepest = TN_IN_BODY},
    {"unknown", IN_ONNX,
     "%a = com.microsoft.ExpandDims($x, i32(0)) -> $T[*]; %y = Squeeze(%a, <axes13 0>)",
     .deepest = TN_IN_BODY},
    {"unknown", IN_TF,
     "%y = DeepCopy($x, T=$T<|, _output_shapes: list(shape) = [[$dims]]>) -> $T[*]",
     .deepest = TN_IN_BODY},
    {"unknown", IN_TF,
     "%y = BesselI0e($x, T=$T<|, _output_shapes: list(shape) = [[$dims]]>) -> $T[*]", F32_F64,
     .since = 716, .deepest = TN_IN_BODY},
    {0},
};
