// RUN: dyn-opt %s --dyn-expand-math | FileCheck %s

// CHECK-LABEL: func @maximum_of_lanes
// CHECK-SAME:    (%[[LANES:.*]]: vector<8xf32>)
// CHECK:         %[[NAN:.*]] = arith.constant 0x7FC00000 : f32
// CHECK:         arith.cmpf uno, %[[LANES]], %[[LANES]]
// CHECK:         %[[NUMBER:.*]] = vector.reduction <maxnumf>, %[[LANES]] fastmath<reassoc,nnan,nsz>
// CHECK:         %[[RESULT:.*]] = arith.select %{{.*}}, %[[NAN]], %[[NUMBER]]
// CHECK:         return %[[RESULT]]
func.func @maximum_of_lanes(%lanes: vector<8xf32>) -> f32 {
  %0 = vector.reduction <maximumf>, %lanes fastmath<reassoc> : vector<8xf32> into f32
  return %0 : f32
}

// CHECK-LABEL: func @strict_minimum_stays
// CHECK-NEXT:    vector.reduction <minimumf>
func.func @strict_minimum_stays(%lanes: vector<8xf32>) -> f32 {
  %0 = vector.reduction <minimumf>, %lanes : vector<8xf32> into f32
  return %0 : f32
}

// CHECK-LABEL: func @a_conversion_rounds
// CHECK-NEXT:    llvm.intr.rint
// CHECK-NEXT:    arith.fptosi
func.func @a_conversion_rounds(%lanes: vector<8xf32>) -> vector<8xi32> {
  %0 = math.roundeven %lanes : vector<8xf32>
  %1 = arith.fptosi %0 : vector<8xf32> to vector<8xi32>
  return %1 : vector<8xi32>
}
