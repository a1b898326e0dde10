-- For users' own queries. The views take their statistics from analyses/cells/intervals.py, and a
-- test holds the two equal.

-- Statistics over a list with one value a run. Launches of one process are not such a list: they
-- share its clocks, its memory layout and its neighbours.

-- How many of n sorted values lie at or outside each end of a 95% interval for their median.
CREATE MACRO median_depth(n) AS len(list_filter(
    range(n // 2),
    lambda depth: 0.025 >= list_sum(list_transform(
        range(depth + 1),
        lambda i: exp(lgamma(n + 1) - lgamma(i + 1) - lgamma(n - i + 1) - n * ln(2))
    ))
));

-- Student's t at 97.5% for 1 to 4 degrees of freedom, times the standard error.
CREATE MACRO student_margin(xs) AS
    [12.706205, 4.302653, 3.182446, 2.776445][len(xs) - 1] * list_stddev_samp(xs) / sqrt(len(xs));

-- A 95% interval for the median. From six values on it assumes nothing about their distribution.
-- Below six no such interval exists, and it assumes a normal one. One value has no interval.
CREATE MACRO median_interval(xs) AS CASE
    WHEN len(xs) >= 6 THEN {
        low: list_sort(xs)[median_depth(len(xs))]::DOUBLE,
        high: list_sort(xs)[-median_depth(len(xs))]::DOUBLE
    }
    WHEN len(xs) >= 2 THEN {
        low: list_avg(xs) - student_margin(xs),
        high: list_avg(xs) + student_margin(xs)
    }
END;

-- The interquartile range.
CREATE MACRO spread(xs) AS CASE WHEN len(xs) >= 2 THEN
    list_aggregate(xs::DOUBLE[], 'quantile_cont', 0.75)
    - list_aggregate(xs::DOUBLE[], 'quantile_cont', 0.25)
END;
