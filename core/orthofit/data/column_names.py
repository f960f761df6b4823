"""What a column's name suggests that it holds, in the commoner languages. A name never decides a design alone."""

import re
import unicodedata
from functools import lru_cache


def _any_of(*lists: str) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(word for words in lists for word in words.split())})\b")


_YEARS = r"\w{0,8}year yr fy jahr annee an ano anno anio jaar ar aar rok vuosi ev yil tahun год 年份? 年度 연도"
_PARTS = (
    r"months? mon mo mth mm quarter qtr q week wk semester half monat quartal woche kw mois trimestre semaine mes mese "
    "semana settimana maand kwartaal manad kvartal miesiac ay bulan месяц квартал неделя 月份? 季度 월"
)
_DAYS = "days? dd tag jour dia giorno dag dzien день 日"
_OTHER_TIMES = (
    r"t tt time\w* wave period\w* date\w* round visit occasion session trend tq tm ym yq yearmon\w* zeit\w* welle "
    "datum runde temps vague visite tiempo fecha ola onda ronda visita tempo data rodada tijd golf czas okres fala "
    "donem tarih период время дата волна 时间 期 日期 時点"
)

YEAR, PART_OF_YEAR, DAY = _any_of(_YEARS), _any_of(_PARTS), _any_of(_DAYS)
TIME = _any_of(_YEARS, _PARTS, _DAYS, _OTHER_TIMES)
AFTER = _any_of(
    r"after post posttest posttreat\w* postperiod nach nachher danach apres despues dopo depois pos после 之后 后"
)
START = _any_of(
    r"first start\w* begin\w* began adopt\w* cohort\w* onset since enact\w* effective rollout launch\w* g gvar "
    r"beginn ab seit einfuhrung debut depuis inicio desde inizio начало 开始"
)
TREATED = _any_of(r"treat\w* trt group grp exposed affected behandl\w* gruppe traite\w* groupe tratad\w* grupo gruppo")
WEIGHT = _any_of(r"weights? wgt wt \w+wgt \w+wt \w*gewicht poids ponder\w* peso вес 权重")
BIRTH = _any_of(r"\w*birth\w* born dob geburt\w* naissance nacimiento nascita nascimento")
IDENTIFIER = _any_of(
    r"\w{0,12}(?<![aio])id ident\w* code key no nr num number index fips \w+fips unit subject person patient firm "
    "company city district municipality hospital clinic store plant "
    "school class village state county country cluster site household hh family nummer kennung numero codigo "
    "codice номер код 编号"
)


@lru_cache(maxsize=8192)
def plain_words(name: str) -> str:
    """The name in small letters, without accents or digits, and with its words apart."""
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    plain = "".join(each for each in unicodedata.normalize("NFD", apart) if not unicodedata.combining(each))
    return re.sub(r"[\W\d_]+", " ", unicodedata.normalize("NFC", plain).casefold())


def suggests(name: str, kind: re.Pattern[str]) -> bool:
    """Whether one of the name's words is of that kind, such as `TIME`."""
    return bool(kind.search(plain_words(name)))
