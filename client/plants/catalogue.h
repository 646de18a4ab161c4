// The plants behind All() and Find().
#pragma once

#include "client/plants/plant.h"

namespace qbound::plants {

Plant Line();
Plant Slider();
Plant Cart();
Plant CartPendulum();
Plant Pendulum();
Plant PuddleWorld();
Plant CarOnHill();
Plant Heater(double period);

}  // namespace qbound::plants
