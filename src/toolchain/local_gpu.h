// Asks the driver, if there is one, which GPU this machine has.
#pragma once

#include "binary/arch.h"

// The first GPU's architecture; sm 0 if there is none, or none that cuwhy reads. The driver is asked only once.
Arch local_gpu_arch(void);
