"""The works that a report may cite."""

_WORKS = {
    "Ahrens et al. 2025": (
        "Ahrens, A., Hansen, C. B., Schaffer, M. E. and Wiemann, T. (2025). Model averaging and double machine "
        "learning. Journal of Applied Econometrics 40(3), 249–269."
    ),
    "Anderson and Rubin (1949": (
        "Anderson, T. W. and Rubin, H. (1949). Estimation of the parameters of a single equation in a complete system "
        "of stochastic equations. Annals of Mathematical Statistics 20(1), 46–63."
    ),
    "Athey and Wager 2021": (
        "Athey, S. and Wager, S. (2021). Policy learning with observational data. Econometrica 89(1), 133–161."
    ),
    "Athey et al. (2019": (
        "Athey, S., Tibshirani, J. and Wager, S. (2019). Generalized random forests. "
        "Annals of Statistics 47(2), 1148–1178."
    ),
    "Bell and McCaffrey 2002": (
        "Bell, R. M. and McCaffrey, D. F. (2002). Bias reduction in standard errors for linear regression with "
        "multi-stage samples. Survey Methodology 28(2), 169–181."
    ),
    "Callaway and Sant'Anna 2021": (
        "Callaway, B. and Sant'Anna, P. H. C. (2021). Difference-in-differences with multiple time periods. "
        "Journal of Econometrics 225(2), 200–230."
    ),
    "Chernozhukov et al. 2018": (
        "Chernozhukov, V., Chetverikov, D., Demirer, M., Duflo, E., Hansen, C., Newey, W. and Robins, J. (2018). "
        "Double/debiased machine learning for treatment and structural parameters. "
        "Econometrics Journal 21(1), C1–C68."
    ),
    "Chernozhukov et al. (2022": (
        "Chernozhukov, V., Cinelli, C., Newey, W., Sharma, A. and Syrgkanis, V. (2022). Long story short: omitted "
        "variable bias in causal machine learning. NBER Working Paper 30302."
    ),
    "Chiang et al. 2022": (
        "Chiang, H. D., Kato, K., Ma, Y. and Sasaki, Y. (2022). Multiway cluster robust double/debiased machine "
        "learning. Journal of Business & Economic Statistics 40(3), 1046–1056."
    ),
    "Crump et al. 2009": (
        "Crump, R. K., Hotz, V. J., Imbens, G. W. and Mitnik, O. A. (2009). Dealing with limited overlap in estimation "
        "of average treatment effects. Biometrika 96(1), 187–199."
    ),
    "Gelbach (2016": (
        "Gelbach, J. B. (2016). When do covariates matter? And which ones, and how much? "
        "Journal of Labor Economics 34(2), 509–543."
    ),
    "Jordà 2005": (
        "Jordà, Ò. (2005). Estimation and inference of impulse responses by local projections. "
        "American Economic Review 95(1), 161–182."
    ),
    "Kallus, Mao and Uehara 2024": (
        "Kallus, N., Mao, X. and Uehara, M. (2024). Localized debiased machine learning: efficient inference on "
        "quantile treatment effects and beyond. Journal of Machine Learning Research 25(16), 1–59."
    ),
    "Künzel et al. (2019": (
        "Künzel, S. R., Sekhon, J. S., Bickel, P. J. and Yu, B. (2019). Metalearners for estimating heterogeneous "
        "treatment effects using machine learning. "
        "Proceedings of the National Academy of Sciences 116(10), 4156–4165."
    ),
    "Nickell 1981": "Nickell, S. (1981). Biases in dynamic models with fixed effects. Econometrica 49(6), 1417–1426.",
    "Nie and Wager (2021": (
        "Nie, X. and Wager, S. (2021). Quasi-oracle estimation of heterogeneous treatment effects. "
        "Biometrika 108(2), 299–319."
    ),
    "Rambachan and Roth 2023": (
        "Rambachan, A. and Roth, J. (2023). A more credible approach to parallel trends. "
        "Review of Economic Studies 90(5), 2555–2591."
    ),
    "Robins, Mark and Newey (1992": (
        "Robins, J. M., Mark, S. D. and Newey, W. K. (1992). Estimating exposure effects by modelling the expectation "
        "of exposure conditional on confounders. Biometrics 48(2), 479–495."
    ),
    "Romano and Wolf 2005": (
        "Romano, J. P. and Wolf, M. (2005). Stepwise multiple testing as formalized data snooping. "
        "Econometrica 73(4), 1237–1282."
    ),
    "Sant'Anna and Zhao 2020": (
        "Sant'Anna, P. H. C. and Zhao, J. (2020). Doubly robust difference-in-differences estimators. "
        "Journal of Econometrics 219(1), 101–122."
    ),
    "VanderWeele and Ding (2017": (
        "VanderWeele, T. J. and Ding, P. (2017). Sensitivity analysis in observational research: introducing the "
        "E-value. Annals of Internal Medicine 167(4), 268–274."
    ),
}


def cited_in(text: str) -> tuple[str, ...]:
    return tuple(work for citation, work in _WORKS.items() if citation in text)
