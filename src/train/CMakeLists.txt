glia_sources(chart.c checkpoint.c choose.c folder.c imported.c job.c page.c report.c source.c split.c summary.c trainer.c)
