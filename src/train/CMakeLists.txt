glia_sources(chart.c checkpoint.c choose.c folder.c imported.c job.c page.c ranks.c report.c shared_step.c source.c
             split.c summary.c trainer.c)
