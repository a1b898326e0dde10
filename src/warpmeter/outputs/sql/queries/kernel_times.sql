-- Each kernel's time per launch in each cell, over the cell's repeats. The spread and the interval
-- are those of mean_ns from run to run.
SELECT experiment, program, params, kernel, kernels.launches, kernels.runs, kernels.median_ns,
    runs_spread AS spread_ns, runs_low AS low_ns, runs_high AS high_ns, disturbed, gpu, cuda,
    cells.origin, cell_id, mean_ns
FROM kernels JOIN cells USING (experiment, cell_id)
WHERE mean_ns IS NOT NULL AND usable
ORDER BY length(experiment) DESC, experiment DESC, program, kernel, mean_ns
