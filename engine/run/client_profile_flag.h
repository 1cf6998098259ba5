#pragma once

#include "engine/base/settings.h"

namespace stoker {

/// The flag of the workloads that predict the reference's figure. The launcher carries its file to the hosts.
inline constexpr Field kClientProfileField{
    .flag = "--client-profile",
    .argument = "FILE",
    .help = "What the reference costs your client, from `stoker calibrate`; A,B for two models"};

}  // namespace stoker
