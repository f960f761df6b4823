"""What the columns are called in English, German, Spanish and Russian. A column that is not listed keeps its name."""

LANGUAGES = ("English", "German", "Spanish", "Russian")
_NAMES = """
y            outcome       ergebnis      resultado     результат
d            programme     massnahme     programa      программа
z            offer         angebot       oferta        предложение
unit         firm          betrieb       empresa       фирма
state        state         bundesland    provincia     область
group        school        schule        escuela       школа
year         year          jahr          año           год
month        month         monat         mes           месяц
quarter      quarter       quartal       trimestre     квартал
date         date          datum         fecha         дата
wave         wave          welle         ola           волна
exposed      treated_group zielgruppe    grupo         группа
after        post          nachher       después       после
income       income        einkommen     ingreso       доход
age          age           alter         edad          возраст
female       female        weiblich      mujer         женщина
staff        staff         personal      plantilla     штат
exports      exports       ausfuhr       exporta       экспорт
price        price         preis         precio        цена
spending     spending      ausgaben      gasto         расходы
course       course        kurs          curso         курс
region       region        gebiet        región        регион
respondent   respondent    befragter     encuestado    респондент
birth_year   birth_year    geburtsjahr   nacimiento    год_рождения
founded      founded       gegründet     fundación     основана
tenure       tenure        dauer         antigüedad    стаж
inflation    inflation     teuerung      inflación     инфляция
score        score         note          nota          балл
row          row           nr            fila          номер
"""
NAMES = {key: dict(zip(LANGUAGES, names, strict=True)) for key, *names in map(str.split, _NAMES.strip().splitlines())}
NO_AND_YES = {"English": ("no", "yes"), "German": ("nein", "ja"), "Spanish": ("no", "sí"), "Russian": ("нет", "да")}
