glia_core_sources(device.c layers.c losses.c optimizers.c schedule.c)
