// Clang's CUDA headers include cuRAND's header of this name. The translator finds this one if cuRAND is not installed.
#pragma once
