// Each op of Shardy, with careless spacing.
!m = tensor<8x8xf32>
sdy.mesh @mesh = <["a"=2,"b"=2]> {note}
sdy.mesh @one_device = <[], device_ids = [3]>

func.func @main(%a: !m {sdy.sharding = #sdy.sharding<@mesh,[{"a"},{}]>},
                %u: !m {sdy.sharding = #sdy.sharding<@mesh, [{}, {}], unreduced = {"b"}>}) {
  sdy.all_gather [{"a"},{}] %a out_sharding=<@mesh,[{},{}]> : !m
  sdy.all_slice [{},{"b"}] %a out_sharding=<@mesh,[{"a"},{"b"}]> : !m
  sdy.all_to_all [{"a"}:0->1] %a out_sharding=<@mesh,[{},{"a"}]> : !m
  sdy.collective_permute %a out_sharding=<@mesh,[{"b"},{}]> : !m
  sdy.replicated_to_unreduced {"b"} %a out_sharding=<@mesh,[{"a"},{}], unreduced={"b"}> : !m
  sdy.sharded_to_unreduced [{"a"},{}] %a out_sharding=<@mesh,[{},{}], unreduced={"a"}> : !m
  sdy.constant dense<1.0> : !m
  %0 = stablehlo.abs %a {sdy.sharding = #sdy.sharding_per_value<[ <@mesh, [{?},{}]> ]>} : !m
  sdy.data_flow_edge %0 sharding=<@mesh,[{"b",?}p1,{?}], replicated={"a"}> : !m
  %1 = stablehlo.abs %a {sdy.sharding_rule = #sdy.op_sharding_rule<([i, j])->([i, j]) {i=8, j=8}>} : !m
  sdy.data_flow_edge %1 : !m
  sdy.func_data_flow_edge %u : !m
  sdy.propagation_barrier %a allowed_direction=BACKWARD : !m
  sdy.reshard %a <mesh<["x, y"=4]>,[{"x, y":(1)2},{}]> {note} : !m
  sdy.sharding_constraint %a <@mesh, [{}, {"a", "b"}]> : !m
  sdy.sharding_group %a group_id=3 : !m
  sdy.named_computation<"n">(%a) (%b: !m) {
    sdy.return {note} %b : !m
  } : (!m) -> !m
  sdy.named_computation<"n">(%a) in_shardings=[<@mesh,[{},{}]>] out_shardings=[<@mesh,[{},{}]>] (%b: !m) {
    sdy.return %b : !m
  } {note} : (!m) -> !m
  sdy.manual_computation() in_shardings=[] out_shardings=[] manual_axes={} () {
    sdy.return
  } : () -> ()
  sdy.manual_computation(%a) in_shardings=[<@mesh,[{},{}]>] out_shardings=[<@mesh,[{},{}]>] manual_axes={"a","b"} (%b: !m) {
    sdy.return %b : !m
  } : (!m) -> !m
  return
}
